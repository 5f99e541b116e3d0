"""Finding and measuring the larvae in a frame. Arrays in, specimens out; no files."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
