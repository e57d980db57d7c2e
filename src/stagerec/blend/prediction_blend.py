"""Stagewise weights for predictions that were made elsewhere."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

from ..core.arrays import Doubles, Floats
from ..core.columns import is_frame
from ..core.parameters import check_params, estimator, jobs, seed, whole
from ..core.part import draw_seed
from ..core.ratings import as_ratings
from ..core.threads import threads
from ..core.training import Pairs, TrainingSet
from .held_out import Evidence, HeldOut
from .local_weights import LocalWeights
from .statistics import Statistics


@estimator
class PredictionBlend(BaseEstimator):
    """The weights of `StagewiseBlend`, learned from a plain matrix of predictions.

    Use it to blend models from any other library.

    Parameters
    ----------
    max_stages : int, default 120
    random_state : int, optional
    n_jobs : int, default -1

    Attributes
    ----------
    stages_ : data frame
        As for `StagewiseBlend`.
    """

    max_stages: int = whole(120, 0)
    _: KW_ONLY
    random_state: Any = seed()
    n_jobs: int | None = jobs()

    def fit(self, train: Any, held_out: Any, predictions: Any) -> Self:
        """Learn the weights.

        Parameters
        ----------
        train : Ratings or data frame
            What the other models were fitted to.
        held_out : Ratings or data frame
            Ratings that they have not seen.
        predictions : array or data frame
            One row per held-out rating, in order, and one column per model.
        """
        check_params(self)
        held = as_ratings(held_out)
        if held.n_duplicates and len(predictions) != len(held):
            raise ValueError("held_out repeats some pairs; drop the repeats and their predictions")
        data = TrainingSet.build(as_ratings(train), [None, None], draw_seed(self.random_state))
        frame = held.to_frame()
        pairs = data.pairs(frame["user"], frame["item"])
        if np.ndim(predictions) != 2:
            raise ValueError("predictions must have a row for each rating and a column per model")
        names = list(getattr(predictions, "columns", range(np.shape(predictions)[1])))
        weights = np.ones(len(held)) if held.weights is None else held.weights / held.weights.mean()
        with threads(self.n_jobs):
            statistics = Statistics()._fitted_to(data)
            evidence = _evidence(statistics, names, pairs, predictions)
            rows = HeldOut(
                evidence, data.scale.standardize(held.values), weights.astype(np.float32)
            )
            rows = rows[np.lexsort((held.item_codes, held.user_codes))]
            combiner = LocalWeights(self.max_stages)._learned_from(data, rows, [*map(str, names)])
        data.release()
        self.names_, self.statistics_, self.combiner_ = names, statistics, combiner
        self.stages_: pd.DataFrame = self.combiner_._stage_table()
        return self

    def predict(self, users: Any, items: Any, predictions: Any) -> Doubles:
        """Blend the same models' predictions for these pairs."""
        check_is_fitted(self, "combiner_")
        data = self.combiner_.data_
        evidence = _evidence(self.statistics_, self.names_, data.pairs(users, items), predictions)
        with threads(self.n_jobs):
            scores = self.combiner_._combine(evidence)
        return data.scale.ratings(scores)


def _evidence(statistics: Statistics, names: list[Any], pairs: Pairs, predictions: Any) -> Evidence:
    if is_frame(predictions) and set(predictions.columns) == set(names):
        predictions = predictions[names]
    elif is_frame(predictions) and names != list(range(len(names))):
        raise ValueError(f"predictions must have the columns {names}")
    matrix = check_array(predictions, input_name="predictions", ensure_min_samples=0)
    if matrix.shape != (wanted := (len(pairs), len(names))):
        raise ValueError(f"predictions must have shape {wanted}, not {matrix.shape}")
    scores: Floats = statistics.data_.scale.standardize(matrix)
    return Evidence(pairs, scores, statistics._of(pairs))
