"""The models that a blend combines. Each is also a model in its own right."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["adapters"])
