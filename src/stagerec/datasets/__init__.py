"""Generated ratings, and the MovieLens data sets."""

from .generated import make_features, make_ratings

__all__ = ["make_features", "make_ratings"]
