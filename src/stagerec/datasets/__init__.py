"""Generated ratings and picks, and the MovieLens data sets."""

from .generated import make_features, make_interactions, make_ratings
from .movielens import load_movielens

__all__ = ["load_movielens", "make_features", "make_interactions", "make_ratings"]
