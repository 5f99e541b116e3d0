"""Counts and stages bagworm larvae in hyperspectral cubes.

>>> import hsi_lab
>>> hsi_lab.load_model("length").card.classes
('S2', 'S3', 'S4', 'S5')
"""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so that `--help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
