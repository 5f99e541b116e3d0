"""Export `HsiLabError`, which is defined in the lowest package so that all packages can raise it."""

from acquisition.errors import HsiLabError

__all__ = ["HsiLabError"]
