"""The errors that users catch. They are defined in the lowest package, so that every one can raise them."""

from acquisition.errors import HsiLabError

__all__ = ["HsiLabError"]
