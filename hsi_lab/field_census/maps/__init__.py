"""Maps of the blocks and their sampled palms."""
