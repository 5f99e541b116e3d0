"""Arrays to classes: model files, the runtime, the length rule, metrics and training."""
