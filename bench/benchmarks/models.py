"""Fitting every exported model, and putting the default blend to work."""

from functools import partial
from pathlib import Path

import numpy as np

import stagerec as sr

from .common import SETTINGS, SIZES, _Benchmark, features, ratings, split

EXPORTS = {name: getattr(sr, name) for name in dir(sr)}
MODELS = {
    name: cls
    for name, cls in EXPORTS.items()
    if isinstance(cls, type) and issubclass(cls, sr.Model) and cls is not sr.Model
}
MODELS |= {f"blend, {e}": partial(sr.StagewiseBlend, effort=e) for e in ("fast", "best")}
MODELS |= {f"HybridMF, {loss}": partial(sr.HybridMF, loss=loss) for loss in ("ordinal", "ndcg")}


class Fit(_Benchmark):
    params = (list(SIZES), list(MODELS))

    def setup(self, size, name):
        self.work = partial(MODELS[name](**SETTINGS).fit, split(size)[0])


class FitWithFeatures(_Benchmark):
    params = (list(SIZES), ["StagewiseBlend", "BayesianMF", "HybridMF"])

    def setup(self, size, name):
        self.work = partial(MODELS[name](**SETTINGS).fit, split(size)[0], *features(size))


class Predict(_Benchmark):
    params = (list(SIZES), [name for name in MODELS if name in EXPORTS])

    def setup(self, size, name):
        train, test = split(size)
        self.work = partial(MODELS[name](**SETTINGS).fit(train).predict, test)


class BlendPredictions(_Benchmark):
    params = (list(SIZES), ["fit", "predict"])

    def setup(self, size, name):
        train, held = split(size)
        table = np.column_stack(
            [m.fit(train).predict(held) for m in (sr.PMF(**SETTINGS), sr.BiasBaseline())]
        )
        blend, pairs = sr.PredictionBlend(**SETTINGS), held.to_frame()
        self.work = partial(blend.fit, train, held, table)
        if name == "predict":
            self.work = partial(self.work().predict, pairs["user"], pairs["item"], table)


ON_TEST_PAIRS = ["predict_members", "predict_interval", "explain", "score"]
METRICS = ["evaluate", "ndcg", "top_n_metrics"]
OPERATIONS = {
    "recommend": lambda s: s.model.recommend(),
    "recommend by rating": lambda s: s.model.recommend(range(100), order="rating"),
    "similar_items": lambda s: s.model.similar_items(s.test.items.labels[:100]),
    "fold_in": lambda s: s.model.fold_in(s.test),
    "fold_in, one user": lambda s: s.model.fold_in(s.history).recommend(-1),
    "for_visitors": lambda s: s.model.for_visitors(s.history).recommend(-1),
    "describe": lambda s: s.model.describe(),
    "save": lambda s: s.model.save("copy.model"),
    "load": lambda s: sr.load(s.path),
    **{name: lambda s, name=name: getattr(s.model, name)(s.test) for name in ON_TEST_PAIRS},
    **{name: lambda s, name=name: getattr(sr, name)(s.model, s.test) for name in METRICS},
}


class Serve(_Benchmark):
    params = (list(SIZES), list(OPERATIONS))

    def setup_cache(self):
        for size in SIZES:
            sr.StagewiseBlend(**SETTINGS).fit(split(size)[0]).save(f"{size}.model")

    def setup(self, size, name):
        self.path, self.test = Path(f"{size}.model"), split(size)[1]
        self.model = sr.load(self.path)
        self.history = self.test.to_frame().drop_duplicates("item").head(50).assign(user=-1)
        self.work = partial(OPERATIONS[name], self)


class Study(_Benchmark):
    params = (list(SIZES), ["reproduce"])

    def setup(self, size, _):
        self.work = partial(sr.reproduce, ratings(size), n_splits=2, **SETTINGS)
