"""Stagewise weights for predictions that were made elsewhere."""

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

from ..core.arrays import ColumnLike, Doubles, as_floats
from ..core.context import FitContext, draw_seed
from ..core.contract import UserStates
from ..core.inputs.interactions import Interactions
from ..core.inputs.ratings import RatingsLike, as_ratings
from ..core.parameters import RandomState, check_params, estimator, jobs, seed, whole
from ..core.parsing.frames import Frame
from ..core.runtime.threads import threads
from ..core.schema import Schema
from ..features.coding import encode_training
from .rating.held_out import HeldOut, MetaFeatures
from .rating.local_weights import learn_local_weights
from .rating.statistics import Statistics, StatisticsLearner

Predictions = ArrayLike | Frame  # a row for each pair and a column for each model


@dataclass(frozen=True)
class _Inputs:
    """Turns other models' predictions into meta-features."""

    schema: Schema
    statistics: Statistics
    users: UserStates
    names: list[Hashable]

    def meta(self, users: ColumnLike, items: ColumnLike, predictions: Predictions) -> MetaFeatures:
        pairs, names = self.schema.pairs(users, items), self.names
        matrix = check_array(predictions, input_name="predictions", ensure_min_samples=0)
        given = list(getattr(predictions, "columns", names))
        if set(given) == set(names):
            matrix = matrix if given == names else matrix[:, list(map(given.index, names))]
        elif names != list(range(len(names))):
            raise ValueError(f"predictions must have the columns {names}")
        if matrix.shape != (wanted := (len(pairs), len(names))):
            raise ValueError(f"predictions must have shape {wanted}, not {matrix.shape}")
        scores = self.schema.rating_scale().standardize(matrix)
        return MetaFeatures(pairs, scores, self.statistics.of(self.users, pairs))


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
    random_state: RandomState = seed()
    n_jobs: int | None = jobs()

    def fit(self, train: RatingsLike, held_out: RatingsLike, predictions: Predictions) -> Self:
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
        if len(shape := np.asarray(predictions).shape) != 2:
            raise ValueError("predictions must have a row for each rating and a column per model")
        if held.n_duplicates and shape[0] != len(held):
            raise ValueError("held_out repeats some pairs; drop the repeats and their predictions")
        schema, data = encode_training(Interactions.from_ratings(as_ratings(train)))
        context = FitContext(schema, data, draw_seed(self.random_state))
        names, frame = list(getattr(predictions, "columns", range(shape[1]))), held.to_frame()
        shares = np.ones(len(held)) if held.weights is None else held.weights / held.weights.mean()
        with threads(self.n_jobs):
            statistics = context.learn(StatisticsLearner())
            inputs = _Inputs(schema, statistics, context.users, names)
            meta = inputs.meta(frame["user"], frame["item"], predictions)
            ratings, folds = context.scale.standardize(held.values), np.zeros(len(held), np.int32)
            rows = HeldOut(meta, ratings, as_floats(shares), folds)
            rows = rows[np.lexsort((held.item_codes, held.user_codes))]
            labels = list(map(str, names))
            weights = learn_local_weights(context, rows, labels, self.max_stages, context.rng())
        self.inputs_, self.weights_ = inputs, weights
        self.stages_: pd.DataFrame = weights.stage_table()
        return self

    def predict(self, users: ColumnLike, items: ColumnLike, predictions: Predictions) -> Doubles:
        """Blend the same models' predictions for these pairs."""
        check_is_fitted(self, "weights_")
        meta = self.inputs_.meta(users, items, predictions)
        with threads(self.n_jobs):
            scores = self.weights_.combine(self.inputs_.users, meta)
        return self.inputs_.schema.rating_scale().ratings(scores)
