"""The workspace as files for other programs: tables, outlines, spectra and crops."""
