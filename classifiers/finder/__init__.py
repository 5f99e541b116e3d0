"""The network that finds specimens: its files, and running it without torch."""
