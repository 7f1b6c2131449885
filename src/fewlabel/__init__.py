"""Label thousands of rows, texts or photos from a few labels."""

import lazy_loader

# The public names are listed in `__init__.pyi`. Each is imported on first use, since
# scikit-learn and PyTorch take seconds to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
