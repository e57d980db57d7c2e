"""The base of every model that predicts ratings."""

import traceback
from dataclasses import KW_ONLY, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import RegressorTags, Tags

from ...core.arrays import ColumnLike, Doubles, Floats, as_codes
from ...core.context import FitContext, View
from ...core.contract import Pairs, Part, Predictor, Ranker, check_finite
from ...core.inputs.base import Events
from ...core.inputs.interactions import Interactions
from ...core.inputs.pairs import pair_columns, with_values
from ...core.inputs.ratings import RatingsLike, as_ratings
from ...core.parameters import choice, estimator
from ...core.parsing.frames import Frame, is_frame
from ...core.parsing.names import usual_columns
from ...core.registry import find
from ...core.runtime.threads import threads
from ...core.schema import Features
from ...features.coding import Forms
from ...serving.recommender import Recommender
from ...serving.state import ModelState
from ...serving.visitors import Visits

DIVERGED = 10.0  # training error, in standard deviations of the ratings
N_CHECKED = 256  # training ratings on which a fresh part is tried
ROUNDING = 0.02  # by which predictions may differ when pairs are grouped in another way
SLICED = (
    "a sparse matrix cannot be scored or cross-validated, since scikit-learn's slices of it "
    "renumber the users; pass Ratings.from_sparse(matrix) instead"
)

PairsLike = ColumnLike | Frame | Events  # user ids, or a table of users and items


@estimator
class Model(Recommender):
    """Base class of every member and blend that predicts ratings.

    A subclass writes `learn`, which returns a `Predictor`. It sees codes instead of ids, and
    ratings with mean 0 and variance 1.

    Parameters
    ----------
    lists : bool, default True
        Whether to learn what users pick, for `recommend` and `similar_items`. A blend does so in
        `fit`; any other model on its first call that recommends, folds in or saves.
    target : {"auto", "next", "any"}
        What those lists hold: the user's next picks, or any others. "auto" is "next" when there
        are timestamps.
    random_state : int, optional
        The same seed gives the same model at any thread count and row order.
    n_jobs : int, default -1
        Threads to use; -1 is all cores.
    """

    _: KW_ONLY
    lists: bool = choice(True, False)
    target: Literal["auto", "next", "any"] = choice("auto", "next", "any")

    def fit(  # type: ignore[override]
        self,
        ratings: RatingsLike,
        y: ColumnLike | Features | None = None,
        item_features: Features | None = None,
        *,
        user_features: Features | None = None,
    ) -> Self:
        """Learn from ratings and, optionally, tables of user and item features.

        Parameters
        ----------
        ratings : Ratings, Interactions, data frame or sparse matrix
        y : array-like, optional
            The rating of each row, as scikit-learn passes it. A table of features in this place
            is taken as `user_features`, so `fit(ratings, users, items)` works too.
        user_features, item_features : data frame indexed by id, optional
            Ids without ratings become known to the model through their features.
        """
        # scikit-learn turns an error in `score` into NaN, and a search then takes its first setting
        # for the best. Only a failed fit stops it.
        if sparse.issparse(ratings) and _outside_caller().startswith("sklearn.model_selection"):
            raise ValueError(SLICED)
        if y is not None and _is_target(y, ratings):
            values = np.asarray(y).ravel() if is_frame(y) else y
            ratings = with_values(ratings, values)  # type: ignore[arg-type]
        elif y is not None:
            if user_features is not None:
                raise ValueError("y must have one rating for each row")
            user_features = y  # type: ignore[assignment]
        return super().fit(_as_events(ratings), user_features, item_features)

    def predict(
        self,
        users: PairsLike,
        items: ColumnLike | None = None,
        timestamps: ColumnLike | None = None,
    ) -> Doubles:
        """Predict ratings, within the rating scale. Unknown users and items are allowed.

        Parameters
        ----------
        users, items : ids
            Equally many of each, or a single id that goes with all of the others. `users` may
            instead be a `Ratings` or a data frame of pairs.
        timestamps : optional
            When each rating is given; None, NaN or NaT where that is unknown.
        """
        scores = self.predict_scores(users, items, timestamps)
        return self.fitted_state().schema.rating_scale().ratings(scores)

    def predict_scores(
        self,
        users: PairsLike,
        items: ColumnLike | None = None,
        timestamps: ColumnLike | None = None,
    ) -> Floats:
        """As `predict`, but unclipped, and in standard deviations from the mean rating."""
        state = self.fitted_state()
        pairs = state.pairs(*pair_columns(users, items, timestamps))
        with threads(self.n_jobs):
            scores = self.fitted_predictor().predict_all(state.users, pairs)
        check_finite(scores, self)
        return scores

    def score(self, ratings: RatingsLike, y: ColumnLike | None = None) -> float:
        """Minus the RMSE on `ratings`, so that scikit-learn's searches can maximize it."""
        from sklearn.metrics import root_mean_squared_error  # slow to import

        if sparse.issparse(ratings):
            raise ValueError(SLICED)
        if y is None:
            ratings = as_ratings(ratings)
            y = ratings.values
        return -float(root_mean_squared_error(y, self.predict(ratings)))  # type: ignore[arg-type]

    def fold_in(
        self,
        ratings: RatingsLike | None = None,
        user_features: Features | None = None,
        item_features: Features | None = None,
    ) -> Self:
        """A new model that also knows these ratings and features. This one is unchanged.

        Nothing is refitted but the users concerned, and the items that are new or have gained a
        quarter more ratings. A new rating of a pair replaces the old one, and what the model
        already knows changes nothing.
        """
        events = None if ratings is None else _as_events(ratings)
        return super().fold_in(events, user_features, item_features)

    def for_visitors(self, ratings: Visits = None, user_features: Features | None = None) -> Self:
        """A model that knows only the users in `ratings` and copies nothing from this one.

        Its cost does not grow with the number of users, so it suits serving one request.

        Parameters
        ----------
        ratings : Ratings, Interactions, data frame or dict
            A dict gives each visitor's items, `{"ann": [10, 11]}`, or their ratings,
            `{"ann": {10: 5, 11: None}}`. An item without a rating has only been seen, and an
            unknown one is ignored.
        user_features : data frame indexed by id, optional
        """
        return super().for_visitors(ratings, user_features)

    def learn(self, context: FitContext) -> Predictor:
        """The predictor that this model's parameters give on `context.data`."""
        raise NotImplementedError(
            f"{type(self).__name__} must define learn(); CHANGELOG.md says how to upgrade a "
            "member that was written with _fit_rows and _predict"
        )

    def needs(self) -> tuple[View, ...]:
        return ("ratings",)

    def feature_forms(self) -> Forms:
        return Forms(dense=True, content=self.lists)

    def verify(self, part: Part, context: FitContext) -> None:
        name = type(self).__name__
        if not isinstance(part, Predictor):
            raise ValueError(f"{name}.learn must return a Predictor")
        ratings, users = context.data.ratings(), context.complete(part)
        step = len(ratings.indices) // N_CHECKED + 1
        entries = np.arange(0, len(ratings.indices), step, dtype=np.int32)
        pairs = Pairs(ratings.owners_of(entries), ratings.indices[entries])
        scores = part.predict_all(users, pairs)
        check_finite(scores, self)
        if np.abs(scores).sum() > DIVERGED * (1 + np.abs(ratings.values[entries])).sum():
            raise ValueError(f"{name} has diverged: its predictions lie far outside the scale")
        # Visitors get other rows than these users have, so serve the same users in other rows.
        codes, rows = np.unique(pairs.users, return_inverse=True)
        moved = {inner: table.take(codes[::-1]) for inner, table in users.items()}
        moved_pairs = Pairs(as_codes(len(codes) - 1 - rows), pairs.items)
        if not np.allclose(part.predict_all(moved, moved_pairs), scores, atol=ROUNDING):
            raise ValueError(
                f"{name} keeps what it knows of users outside their states, so visitors would get "
                "other users' predictions; return it from encode_users instead"
            )

    def learn_state(self, context: FitContext) -> ModelState:
        return ModelState.learned(context, context.learn(self), None)

    def learn_lists(self, context: FitContext, predictor: Predictor) -> Ranker:
        """The ranker that goes with this model's predictor, learned in the same context."""
        # The ranker blends members that are built on this class, so it is found by name.
        ranker = find("StagewiseRanker")(target=self.target, random_state=context.seed)
        ranker.effort = self.parameters().get("effort", ranker.effort)
        lists: Ranker = context.learn(ranker).rated_by(predictor)
        return lists

    def state_with_lists(self) -> ModelState:
        state = self.fitted_state()
        if self.lists and state.ranker is None:
            context = FitContext(state.schema, replace(state.data), state.seed)
            context.users.update(state.users)
            with threads(self.n_jobs):
                ranker = self.learn_lists(context, self.fitted_predictor())
                users = {**state.users, **context.complete(ranker)}
            state = self.state_ = replace(state, ranker=ranker, users=users)
        return state

    def fitted_predictor(self) -> Predictor:
        predictor = self.fitted_state().predictor
        assert predictor is not None
        return predictor

    def bytes_needed(self, n_events: int, n_rows: int) -> float:
        rank = self.parameters().get("rank")
        return super().bytes_needed(n_events, n_rows * (rank if isinstance(rank, int) else 1))

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags


def _as_events(ratings: RatingsLike) -> Interactions:
    """Only `Interactions` may hold unrated events; in a frame, a missing rating is a fault."""
    if isinstance(ratings, Interactions):
        return ratings
    return Interactions.from_ratings(as_ratings(ratings))


def _outside_caller() -> str:
    """The module that called into this package."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return next((name for name in modules if not name.startswith("stagerec.")), "")


def _is_target(y: ColumnLike | Features, rows: RatingsLike) -> bool:
    """Whether the second argument of `fit` is scikit-learn's y, and not user features."""
    if not (isinstance(y, pd.Series) or is_frame(y)):
        return True
    n_rows = getattr(rows, "shape", [None])[0]
    if getattr(y, "shape", None) not in ((n_rows,), (n_rows, 1)):
        return False
    if is_frame(rows) and not usual_columns(list(getattr(rows, "columns", [])), "rating"):
        return True
    # The rows have ratings already, so only a column that lines up with them can stand for those.
    if isinstance(y, pd.Series) and isinstance(rows, pd.DataFrame):
        return y.index.equals(rows.index) and y.index.names == rows.index.names
    return isinstance(y, pd.Series) and y.index.name is None
