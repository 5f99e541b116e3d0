"""Cameras: the interface that they share, and a driver for each kind."""
