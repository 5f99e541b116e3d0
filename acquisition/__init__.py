"""Cubes in: file formats and the tray simulator."""
