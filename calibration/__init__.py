"""Counts to reflectance: references, pan-sharpening, and whether a shot was exposed well."""
