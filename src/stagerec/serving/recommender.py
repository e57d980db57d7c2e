"""What every model offers its users. Ids, threads and files are handled here, once."""

import copy
from dataclasses import KW_ONLY
from typing import Self

import pandas as pd
from sklearn.exceptions import NotFittedError

from ..core.checks import ColumnLike, check_memory
from ..core.context import FitContext, Learner, draw_seed
from ..core.contract import Ranker
from ..core.interactions import InteractionsLike, as_interactions
from ..core.parameters import RandomState, check_params, estimator, jobs, seed
from ..core.schema import Features
from ..core.threads import threads
from ..features.coding import Forms, encode_training
from ..storage.container import FilePath
from ..storage.files import read_model, write_model
from . import top_n, updates
from .filters import ItemsLike
from .notebook import model_html
from .state import ModelState


@estimator
class Recommender(Learner):
    """Base class of every model, whether it predicts ratings or only makes lists.

    Parameters
    ----------
    random_state : int, optional
        The same seed gives the same model at any thread count and row order.
    n_jobs : int, default -1
        Threads to use; -1 is all cores.
    """

    _: KW_ONLY
    random_state: RandomState = seed()
    n_jobs: int | None = jobs()

    def fit(
        self,
        events: InteractionsLike,
        user_features: Features | None = None,
        item_features: Features | None = None,
    ) -> Self:
        """Learn from a log of events and, optionally, tables of user and item features.

        Parameters
        ----------
        events : Interactions, Ratings, data frame or sparse matrix
        user_features, item_features : data frame indexed by id, optional
            Ids without events become known to the model through their features.
        """
        check_params(self)
        log = as_interactions(events)
        needed = self.bytes_needed(len(log), log.n_users + log.n_items)
        check_memory(needed, f"fitting {type(self).__name__} to {log}")
        schema, data = encode_training(log, user_features, item_features, self.feature_forms())
        context = FitContext(schema, data, draw_seed(self.random_state), n_bytes=needed)
        with threads(self.n_jobs):
            self.state_ = self.learn_state(context)
        return self

    def recommend(
        self,
        users: ColumnLike | None = None,
        n: int = 10,
        *,
        candidates: ItemsLike | None = None,
        exclude: ItemsLike | None = None,
        order: top_n.Order = "auto",
    ) -> pd.DataFrame:
        """The best items for each user, leaving out those that the user already has.

        Parameters
        ----------
        users : id or ids, optional
            By default every user that the model knows. Unknown users are allowed.
        n : int, default 10
            A list is shorter if fewer items pass the filters.
        candidates, exclude : item ids, data frame or dict, optional
            Choose only among these, and never these. Ids apply to every user; a frame of users
            and items, or a dict from user to items, gives each user their own.
            Items that the model does not know are ignored.
        order : {"auto", "picks", "rating"}
            "picks" ranks by how likely the user is to pick an item and to like it, and "rating"
            by the unclipped predicted rating. "auto" is "picks", unless `lists=False`.

        Returns
        -------
        data frame
            Columns user, item, rank (from 1), score and, from a model of ratings,
            predicted_rating.
        """
        with threads(self.n_jobs):
            state, ranker = self._ranker(order)
            return top_n.recommend(state, ranker, users, n, candidates, exclude)

    def similar_items(self, items: ColumnLike, n: int = 10) -> pd.DataFrame:
        """For each of these items, the `n` others that the most similar users pick.

        Returns
        -------
        data frame
            Columns item, similar_item, rank (from 1) and similarity: a cosine, shrunk towards 0
            when the similar item has few events.
        """
        with threads(self.n_jobs):
            return top_n.similar_items(*self._ranker("picks"), items, n)

    def fold_in(
        self,
        events: InteractionsLike | None = None,
        user_features: Features | None = None,
        item_features: Features | None = None,
    ) -> Self:
        """A new model that also knows these events and features. This one is unchanged.

        Nothing is refitted but the users concerned, and the items that are new or have gained a
        quarter more events. What the model already knows changes nothing.
        """
        log = None if events is None else as_interactions(events)
        with threads(self.n_jobs):
            state = updates.fold_in(self.state_with_lists(), log, user_features, item_features)
        return self.with_state(state)

    def for_visitors(self, events: InteractionsLike, user_features: Features | None = None) -> Self:
        """A model that knows only the users in `events` and copies nothing from this one.

        Its cost does not grow with the number of users, so it suits serving one request.
        Events of unknown items are ignored.
        """
        log = as_interactions(events)
        with threads(self.n_jobs):
            state = updates.for_visitors(self.state_with_lists(), log.users, log, user_features)
        return self.with_state(state)

    def save(self, path: FilePath) -> None:
        """Write the fitted model to one file, which `stagerec.load` reads.

        The file holds the training events too. If saving fails or is interrupted, a file that
        was already at `path` is left as it was.
        """
        write_model(self, self.state_with_lists(), path)

    def fitted_state(self) -> ModelState:
        """The schema, the parts and the users of the fitted model."""
        if not hasattr(self, "state_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return self.state_

    def state_with_lists(self) -> ModelState:
        """The fitted state, for a call that needs its ranker or must pass it on."""
        return self.fitted_state()

    def with_state(self, state: ModelState) -> Self:
        """A model with these parameters and that state."""
        model = copy.copy(self)
        model.state_ = state
        return model

    def learn_state(self, context: FitContext) -> ModelState:
        """What `fit` keeps."""
        raise NotImplementedError

    def feature_forms(self) -> Forms:
        return Forms()

    def bytes_needed(self, n_events: int, n_rows: int) -> float:
        """A low estimate of a fit's peak memory, for this many events and users and items."""
        return 40 * n_events + 16 * n_rows

    def _repr_html_(self) -> str:
        state, describe = getattr(self, "state_", None), getattr(self, "describe", None)
        return model_html(repr(self), state, describe() if state and describe else None)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:  # or scikit-learn's would show
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _ranker(self, order: top_n.Order) -> tuple[ModelState, Ranker]:
        if order not in ("auto", "picks", "rating"):
            raise ValueError(f"order must be 'auto', 'picks' or 'rating', got {order!r}")
        state = self.fitted_state() if order == "rating" else self.state_with_lists()
        if order != "rating" and state.ranker is not None:
            return state, state.ranker
        if order == "picks":
            raise ValueError("this model was fitted with lists=False; it has only order='rating'")
        if state.predictor is None:
            raise ValueError(f"{type(self).__name__} predicts no ratings to order by")
        return state, top_n.RatingOrder(state.predictor)


def load(path: FilePath, *, mmap: bool = False) -> Recommender:
    """Read a model that `save` wrote. The file cannot run code.

    The class of a custom member must be defined or imported first.

    Parameters
    ----------
    path : str or path
    mmap : bool, default False
        Map the file's arrays instead of reading them, so that processes share them. The file must
        then not be changed in place; `save` replaces a file, which is safe.

    Raises
    ------
    ValueError
        If the file is not a model file, is truncated or altered, or has a newer format.
    """
    model, state = read_model(path, mmap)
    if not (isinstance(model, Recommender) and isinstance(state, ModelState)):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a model")
    return model.with_state(state)
