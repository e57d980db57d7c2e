"""Rating prediction and recommendation by a stagewise blend of collaborative filters."""

import lazy_loader

# The exports are listed in __init__.pyi and imported on first use, so `--help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
