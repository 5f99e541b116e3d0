"""Band selection on `(samples, bands)` arrays: preprocessing, selectors, estimators and nested validation."""
