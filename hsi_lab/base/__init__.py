"""Helpers that every other package may use: threads, clusters, paths, wording and the version."""
