"""Fitting every exported model, and scoring with each member."""

from functools import cache, partial
from typing import ClassVar

import numpy as np

import stagerec as sr

from .common import SIZES, _Timed, _Weighed
from .workloads import SETTINGS

EXPORTS = {name: getattr(sr, name) for name in dir(sr)}


def exported(package):
    return {
        name: cls
        for name, cls in EXPORTS.items()
        if isinstance(cls, type)
        and issubclass(cls, sr.Recommender)
        and cls.__module__.startswith(f"stagerec.{package}.")
        and cls is not sr.Model
    }


# Lists are measured with the rankers, so the models of ratings go without.
RATING_MEMBERS = {x: partial(cls, lists=False) for x, cls in exported("members.rating").items()}
RATING_MEMBERS |= {
    f"HybridMF, {loss}": partial(sr.HybridMF, loss=loss, lists=False)
    for loss in ("ordinal", "ndcg")
}
RANKING_MEMBERS = exported("members.ranking")


def fit_ratings(model, workload, with_features=False):
    features = workload.features if with_features else ()
    return partial(model(**SETTINGS).fit, workload.rating_split[0], *features)


def fit_log(model, workload, with_features=False):
    needs_features = model in (sr.ContentModel, sr.UserContentModel)
    features = workload.features if with_features or needs_features else ()
    return partial(model(**SETTINGS).fit, workload.event_split[0], *features)


@cache  # asv sets up before every sample, and one fit will do for them all
def predictions(model, workload):
    return partial(fit_ratings(model, workload)().predict, workload.rating_split[1])


@cache
def lists(model, workload):
    return fit_log(model, workload)().recommend


def blend_predictions(workload):
    train, held = workload.rating_split
    members = (sr.PMF(**SETTINGS), sr.BiasBaseline())
    table = np.column_stack([member.fit(train).predict(held) for member in members])
    return partial(sr.PredictionBlend(**SETTINGS).fit, train, held, table)


class Blends(_Weighed):
    operations: ClassVar = {
        "ranker, fast": partial(fit_log, partial(sr.StagewiseRanker, effort="fast")),
        "ranker": partial(fit_log, sr.StagewiseRanker),
        "blend, fast": partial(fit_ratings, partial(sr.StagewiseBlend, effort="fast")),
        "blend": partial(fit_ratings, sr.StagewiseBlend),
    }
    params = (SIZES, list(operations))


class OtherBlends(_Timed):
    operations: ClassVar = {
        "ranker, best": partial(fit_log, partial(sr.StagewiseRanker, effort="best")),
        "ranker, features": partial(fit_log, sr.StagewiseRanker, with_features=True),
        "blend, no lists": partial(fit_ratings, partial(sr.StagewiseBlend, lists=False)),
        "blend, best": partial(fit_ratings, partial(sr.StagewiseBlend, effort="best", lists=False)),
        "blend, features": partial(
            fit_ratings, partial(sr.StagewiseBlend, lists=False), with_features=True
        ),
        "PredictionBlend": blend_predictions,
    }
    params = (SIZES, list(operations))


class Members(_Timed):
    operations: ClassVar = {
        name: partial(fit_ratings, model) for name, model in RATING_MEMBERS.items()
    }
    operations |= {name: partial(fit_log, model) for name, model in RANKING_MEMBERS.items()}
    params = (SIZES, list(operations))


class Scoring(_Timed):
    """Predictions of the test pairs, or lists for all users."""

    operations: ClassVar = {
        name: partial(predictions, model) for name, model in RATING_MEMBERS.items()
    }
    operations |= {name: partial(lists, model) for name, model in RANKING_MEMBERS.items()}
    params = (SIZES, list(operations))


class Paper(_Timed):
    """The study fits each of the paper's combiners."""

    operations: ClassVar = {
        "reproduce": lambda w: partial(sr.reproduce, w.ratings, n_splits=2, **SETTINGS)
    }
    params = (["small"], list(operations))
