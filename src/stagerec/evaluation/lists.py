"""The quality of a fitted model's top-N lists, drawn from the whole catalogue."""

from __future__ import annotations

import logging
from collections.abc import Hashable, Sequence
from typing import Literal

import pandas as pd

from ..core.inputs.interactions import InteractionsLike
from ..serving.recommender import Recommender
from ..serving.request import Order
from .data import Data, as_data
from .list_metrics import LIST_METRICS, Listed
from .relevance import find_relevant
from .training import Repeats, Training

USUAL_METRICS = ("precision", "recall", "ndcg", "coverage")


def top_n_metrics(
    model: Recommender,
    test: InteractionsLike,
    n: int = 10,
    *,
    threshold: float | None = None,
    order: Order = "auto",
    metrics: Sequence[str] | Literal["all"] = USUAL_METRICS,
    repeats: Repeats = "auto",
    kind: Hashable | None = None,
) -> dict[str, float]:
    """Precision, recall, NDCG and more of ``model.recommend`` over the whole catalogue.

    An item is relevant to a user who picked it in `test`, even if the model does not know it.
    Users without a relevant item are left out. Rows that the model was trained on are refused.

    Parameters
    ----------
    model : fitted model
    test : Ratings, Interactions or data frame
    n : int, default 10
    threshold : float, optional
        The least rating of a relevant item; by default the top quarter of the model's scale, so 4
        on 1 to 5. In a log without ratings, the least total count; by default any.
    order : {"auto", "picks", "rating"}
        As in `Recommender.recommend`.
    metrics : list of str, or "all"
        Of "ndcg", "recall", "precision", "hit_rate", "mrr", "map", "coverage", "novelty" and
        "diversity". `compare` also gives them for each user, and with intervals.
    repeats : "auto" or bool
        Whether an item that the user had in training can be listed and relevant again. "auto"
        follows the model's parameter of that name, and so whether people return to items.
    kind : kind of event, optional
        Only events of this kind are relevant; by default the kind that the model predicts.

    Returns
    -------
    dict
        By default "precision", "recall" and "ndcg", each a mean over users, and "coverage".
    """
    names = metrics
    if isinstance(metrics, str):
        names = LIST_METRICS if metrics == "all" else [metrics]
    if unknown := [name for name in names if name not in LIST_METRICS]:
        raise ValueError(f"there is no metric {unknown[0]!r}; choose from {LIST_METRICS}")
    data, training, settings = as_data(test), Training.of_model(model), model.parameters()
    include_seen = None if repeats == "auto" else repeats  # so that lists may hold what counts
    if repeats == "auto" and settings.get("repeats", "auto") != "auto":
        repeats = bool(settings["repeats"])
    if {"novelty", "diversity"} & set(names) and not model.fitted_state().has_all_users:
        raise ValueError("novelty and diversity need a model that holds all its training users")
    kind = settings.get("kind") if kind is None else kind
    relevant = find_relevant(training, data, threshold, repeats, kind)
    if order != "rating" and settings.get("lists", True) and settings.get("target", "any") != "any":
        _warn_if_not_next(training, data)
    lists = model.recommend(relevant.pairs.users.labels, n, order=order, include_seen=include_seen)
    listed = Listed(lists, n, relevant, training)
    by_user = listed.accuracy()
    if "novelty" in names:
        by_user["novelty"] = listed.novelty()
    if "diversity" in names:
        by_user["diversity"] = listed.diversity()
    means = pd.DataFrame(by_user).mean().to_dict() | {"coverage": listed.coverage()}
    return {name: float(means[name]) for name in names}


def _warn_if_not_next(training: Training, test: Data) -> None:
    timed = training.log.times is not None and test.timestamps is not None
    if timed and not training.precedes(test):
        logging.getLogger("stagerec").warning(
            "the model lists what comes next, but the test rows are not the latest, which lowers "
            "its scores; fit it with target='any', or split by time"
        )
