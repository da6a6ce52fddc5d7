"""Pairs of text in, a good sequence-to-sequence model out. Only the names in `__all__` are public."""

import lazy_loader

# `__init__.pyi` lists them. Each is imported on first use, so that commands which need no PyTorch start at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
