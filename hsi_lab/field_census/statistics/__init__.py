"""Densities, verdicts and instar shares, with their intervals."""
