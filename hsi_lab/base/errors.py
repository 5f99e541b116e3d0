"""The errors that users catch. They are defined in the lowest package, so that all can raise them."""

from acquisition.errors import HsiLabError, UsageError

__all__ = ["HsiLabError", "UsageError"]
