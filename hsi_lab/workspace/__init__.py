"""The workspace's database, and the only SQL in the project."""
