"""Helpers for reading and writing HTML pages, figures, CSV files and workbooks."""
