"""Making, reading, splitting and scoring ratings."""

from functools import partial

from scipy import sparse

import stagerec as sr

from .common import SETTINGS, SIZES, _Benchmark, features, ratings, split

SPLITS = ["random_split", "time_split", "cold_user_split", "cold_item_split"]
MODEL = sr.RegularizedSVD(**SETTINGS)
OPERATIONS = {
    "make_ratings": lambda s: sr.datasets.make_ratings(*SIZES[s.size]),
    "make_features": lambda s: features(s.size),
    "from_frame": lambda s: sr.Ratings.from_frame(s.frame),
    "from_sparse": lambda s: sr.Ratings.from_sparse(s.matrix),
    "to_frame": lambda s: s.ratings.to_frame(),
    "read_ratings": lambda s: sr.read_ratings(f"{s.size}.csv"),
    "read_ratings, Parquet": lambda s: sr.read_ratings(f"{s.size}.parquet"),
    "read_pairs": lambda s: sr.read_pairs(f"{s.size}.csv"),
    "read_split": lambda s: sr.read_split(f"{s.size}-test.csv", s.ratings),
    "read_features": lambda s: sr.read_features(f"{s.size}-items.csv"),
    **{name: lambda s, name=name: getattr(sr, name)(s.ratings) for name in SPLITS},
    "kfold_splits": lambda s: list(sr.kfold_splits(s.ratings)),
    "weak_split": lambda s: sr.weak_split(s.ratings, 10),
    "strong_split": lambda s: sr.strong_split(s.ratings, 10),
    "subsample_active": lambda s: sr.subsample_active(s.ratings, 200, 200, 0.05),
    "rmse": lambda s: sr.rmse(s.ratings, s.ratings.values[::-1]),
    "mae": lambda s: sr.mae(s.ratings, s.ratings.values[::-1]),
    "weak_generalization": lambda s: sr.weak_generalization(MODEL, s.ratings, 10, 1),
    "strong_generalization": lambda s: sr.strong_generalization(MODEL, s.ratings, 10, 1),
}


def write_files():
    for size in SIZES:
        frame = ratings(size).to_frame().astype(int)
        frame.to_csv(f"{size}.csv", index=False)
        frame.to_parquet(f"{size}.parquet")
        split(size)[1].to_frame()[["user", "item"]].to_csv(f"{size}-test.csv", index=False)
        features(size)[1].to_csv(f"{size}-items.csv")


class Data(_Benchmark):
    params = (list(SIZES), list(OPERATIONS))

    def setup_cache(self):
        write_files()

    def setup(self, size, name):
        self.size, self.ratings = size, ratings(size)
        self.frame = self.ratings.to_frame()
        self.matrix = sparse.coo_array(
            (self.frame["rating"], (self.frame["user"], self.frame["item"]))
        )
        self.work = partial(OPERATIONS[name], self)
