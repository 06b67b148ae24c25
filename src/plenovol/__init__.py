"""Turn a CT, MRI or scientific volume into a light field."""

import lazy_loader

# The names in __init__.pyi load on first use, so importing the package costs neither NumPy nor Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# These need PyTorch, which `from plenovol import *` must not.
__all__.remove("train")
__all__.remove("LightFieldDataset")
