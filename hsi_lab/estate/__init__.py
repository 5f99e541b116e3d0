"""An estate's blocks and their boundaries, and the sample details that shots carry."""
