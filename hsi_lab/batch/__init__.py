"""Scoring files and folders into a workspace, once or as they arrive."""
