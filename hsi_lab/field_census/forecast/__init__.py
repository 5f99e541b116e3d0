"""Forecast when larvae outgrow treatment, and when the next generation hatches."""
