"""Comparing networks and settings: plans, splits by shot, baselines and statistics. Nothing here trains."""
