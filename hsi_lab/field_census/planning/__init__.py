"""Plan a round of the census, and write its field kit."""
