"""The small commands: `convert`, `calibrate`, `info`, `simulate`, `doctor` and `models compare`."""
