"""Comparing models and training recipes by a plan."""
