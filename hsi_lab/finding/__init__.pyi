from .search import Finding, find_larvae

__all__ = ["Finding", "find_larvae"]
