"""Simulated trays of bagworms, as a Cubert S185 would see them. No real larva is behind any of it."""
