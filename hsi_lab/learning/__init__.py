"""Training and evaluating models on labelled shots."""
