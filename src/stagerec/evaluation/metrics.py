"""Errors of predicted ratings."""

from __future__ import annotations

from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import norm

from ..blend.base import Blend
from ..core.arrays import ColumnLike, Doubles
from ..core.inputs.interactions import Interactions
from ..core.inputs.ratings import Ratings, RatingsLike, as_ratings
from ..core.parsing.cells import as_column
from ..core.parsing.frames import Frame, frame_columns, is_frame
from ..core.parsing.numbers import as_numbers
from ..core.rows import ITEM, USER
from ..members.rating.base import Model
from .training import Training

Actual = ArrayLike | Ratings | Interactions | Frame


def rmse(actual: Actual, predicted: ArrayLike) -> float:
    """The root mean squared error of predicted ratings. Every row counts once."""
    errors = _errors(actual, predicted)
    return float(norm(errors) / np.sqrt(len(errors)))  # `norm` squares without overflow


def mae(actual: Actual, predicted: ArrayLike) -> float:
    """The mean absolute error of predicted ratings. Every row counts once."""
    return float(np.abs(_errors(actual, predicted)).mean())


def evaluate(model: Model, test: RatingsLike) -> pd.DataFrame:
    """RMSE and MAE of a fitted model on test ratings, over all rows and by kind of row.

    A user or item is cold if the model has no rating of it. A row that is cold on both sides
    counts as "cold user" and as "cold item"; a "warm" row is neither. Rows that the model was
    trained on are refused.

    Returns
    -------
    data frame
        Columns model, rows ("all", "warm", "cold user" or "cold item"), count, rmse and mae.
        Kinds without rows are left out. A blend comes first, followed by each of its members.
    """
    test, state = as_ratings(test), model.fitted_state()
    Training.of_model(model).check_test(test)
    users, items = test.users.labels[test.user_codes], test.items.labels[test.item_codes]
    predictions = [(type(model).__name__, model.predict(users, items, test.timestamps))]
    if isinstance(model, Blend):
        members = model.predict_members(users, items, test.timestamps)
        predictions += [(name, members[name].to_numpy()) for name in model.member_names_]
    cold_user = state.rating_counts(USER, users) == 0
    cold_item = state.rating_counts(ITEM, items) == 0
    kinds = {
        "all": np.ones(len(test), bool),
        "warm": ~(cold_user | cold_item),
        "cold user": cold_user,
        "cold item": cold_item,
    }
    records = []
    for name, predicted in predictions:
        for kind, rows in kinds.items():
            if rows.any():
                both = test.values[rows], predicted[rows]
                records.append((name, kind, rows.sum(), rmse(*both), mae(*both)))
    return pd.DataFrame(records, columns=["model", "rows", "count", "rmse", "mae"])


def _rating_column(actual: Actual) -> ColumnLike:
    """Row by row, as `predict` takes them: a repeated pair is not merged."""
    table = actual.to_frame() if isinstance(actual, Interactions) else actual
    if isinstance(table, Ratings):
        return table.values
    if not is_frame(table):
        return cast(ColumnLike, table)
    return frame_columns(table, user=None, item=None, rating=None)["rating"]


def _errors(actual: Actual, predicted: ArrayLike) -> Doubles:
    ratings = as_numbers(as_column(_rating_column(actual), "rating"), "rating")
    predictions = as_numbers(as_column(predicted, "prediction"), "prediction")
    if len(ratings) != len(predictions) or not len(ratings):
        raise ValueError(
            f"expected one prediction for each of at least one rating, got {len(ratings)} "
            f"ratings and {len(predictions)} predictions"
        )
    return predictions - ratings
