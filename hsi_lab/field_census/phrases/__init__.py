"""The report's wording in each language."""
