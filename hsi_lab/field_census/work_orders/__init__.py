"""Work orders for the gangs, and the treatment records that they return as."""
