"""The census: from counts on fronds to a report on which blocks to treat, and by when."""
