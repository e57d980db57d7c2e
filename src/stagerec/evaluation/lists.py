"""The quality of top-N lists drawn from the whole catalogue."""

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.ratings import RatingsLike, as_ratings
from ..members.rating.base import Model
from ..serving.top_n import Order


def top_n_metrics(
    model: Model,
    test: RatingsLike,
    n: int = 10,
    *,
    threshold: float | None = None,
    order: Order = "auto",
) -> dict[str, float]:
    """Precision, recall, NDCG and coverage of ``model.recommend`` over the whole catalogue.

    An item is relevant to a user who gave it a test rating of at least `threshold`, even if the
    model does not know it. Users without a relevant item are left out.

    Parameters
    ----------
    model : fitted model
    test : Ratings or data frame
    n : int, default 10
    threshold : float, optional
        By default the top quarter of the model's scale: 4 on a scale of 1 to 5.
    order : {"auto", "picks", "rating"}
        As in `Model.recommend`.

    Returns
    -------
    dict
        "precision" (hits / n), "recall" (hits / relevant items) and "ndcg" (binary gains,
        discount ``1 / log2(rank + 1)``), each a mean over users, and "coverage", the share of
        the model's items that are in some list.
    """
    test, schema = as_ratings(test), model.fitted_state().schema
    threshold = schema.rating_scale().liked if threshold is None else threshold
    if not (test.values >= threshold).any():
        raise ValueError(f"no test rating reaches the threshold of {threshold:g}")
    liked = test.take(test.values >= threshold)
    lists = model.recommend(liked.users.labels, n, order=order)
    users, items = liked.users.lookup(lists["user"]), liked.items.lookup(lists["item"])
    relevant = pd.MultiIndex.from_arrays([liked.user_codes, liked.item_codes])
    hit = pd.MultiIndex.from_arrays([users, items]).isin(relevant)
    n_relevant = np.bincount(liked.user_codes)
    ideal = np.cumsum(_discount(np.arange(1, n_relevant.max() + 1)))[np.minimum(n_relevant, n) - 1]
    gains = _discount(lists["rank"].to_numpy()[hit]) / ideal[users[hit]]
    return {
        "precision": float(hit.sum() / n / liked.n_users),
        "recall": float((1 / n_relevant[users[hit]]).sum() / liked.n_users),
        "ndcg": float(gains.sum() / liked.n_users),
        "coverage": lists["item"].nunique() / len(schema.items),
    }


def _discount(ranks: Array) -> Array:
    return np.asarray(1 / np.log2(ranks + 1))
