"""What every model offers its users. Ids, threads and files are handled here, once."""

import copy
from dataclasses import KW_ONLY
from typing import ClassVar, Literal, Self, cast

import pandas as pd
from sklearn.exceptions import NotFittedError

from ..cluster.interactions import DaskEvents, is_on_dask
from ..core.checks import ColumnLike, check_memory
from ..core.columns import Frame
from ..core.context import FitContext, Learner, draw_seed
from ..core.contract import Ranker
from ..core.ids import as_ids
from ..core.interactions import InteractionsLike, as_interactions
from ..core.pairs import pair_columns
from ..core.parameters import RandomState, check_params, estimator, jobs, seed
from ..core.rows import ITEM, USER
from ..core.schema import Features
from ..core.threads import team_size, threads
from ..features.coding import Forms, encode_training
from ..storage.container import FilePath
from ..storage.files import write_model
from . import on_cluster, privacy, top_n, updates, vectors
from .controls import ByItem, Controls
from .filters import ItemsLike
from .rating_order import RatingOrder
from .reasons import reasons
from .state import ModelState
from .summary import model_html
from .visitors import Visits, as_visits

Order = Literal["auto", "picks", "rating"]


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

    fits_on_cluster: ClassVar[bool] = False

    _: KW_ONLY
    random_state: RandomState = seed()
    n_jobs: int | None = jobs()

    def fit(
        self,
        events: "InteractionsLike | DaskEvents",
        user_features: Features | None = None,
        item_features: Features | None = None,
    ) -> Self:
        """Learn from a log of events and, optionally, tables of user and item features.

        Parameters
        ----------
        events : Interactions, Ratings, data frame or sparse matrix
            `StagewiseRanker` also takes a Dask frame, and then keeps no user, like a serving file.
        user_features, item_features : data frame indexed by id, optional
            Ids without events become known to the model through their features.
        """
        check_params(self)
        if self.fits_on_cluster and is_on_dask(events):
            self.state_ = on_cluster.fitted(self, events, user_features, item_features)
            return self
        log = as_interactions(cast(InteractionsLike, events))  # which refuses a Dask frame
        needed = self.bytes_needed(len(log), log.n_users + log.n_items)
        check_memory(needed, f"fitting {type(self).__name__} to {log}", team_size(self.n_jobs))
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
        order: Order = "auto",
        include_seen: bool = False,
        min_rating: float | None = None,
        boosts: ByItem | None = None,
        diversity: float = 0.0,
        categories: ByItem | None = None,
        max_per_category: int | None = None,
    ) -> pd.DataFrame:
        """The best items for each user. The first items of a list never depend on `n`.

        Parameters
        ----------
        users : id or ids, optional
            By default every user that the model knows. Unknown users are allowed. A Dask frame of
            events gives a lazy Dask frame: a list for each of its users, from those events alone.
        n : int, default 10
            A list is shorter if fewer items pass the filters.
        candidates, exclude : item ids, data frame or dict, optional
            Choose only among these, and never these. Ids apply to every user; a frame of users
            and items, or a dict from user to items, gives each user their own.
            Items that the model does not know are ignored.
        order : {"auto", "picks", "rating"}
            "picks" ranks by how likely the user is to pick an item and to like it, and "rating"
            by the unclipped predicted rating. "auto" is "picks", unless `lists=False`.
        include_seen : bool, default False
            Also list the items that the user has rated or picked.
        min_rating : float, optional
            Leave out items with a lower predicted rating.
        boosts : dict or series by item, optional
            An item with a boost of 4 at place 20 competes as if at place 5. Below 1 it sinks.
        diversity : float, default 0
            From 0 to 1: how far an item sinks for being like one that is listed before it.
        categories : dict or series by item, optional
            Each item's category, a list of them, or several joined by a bar.
        max_per_category : int, optional
            The most items of one category in a list.

        Returns
        -------
        data frame
            Columns user, item, rank (from 1), score and, from a model of ratings,
            predicted_rating. With boosts or diversity, the score is 1 / the adjusted place.
        """
        if is_on_dask(users):
            options = {name: x for name, x in locals().items() if name not in ("self", "users")}
            return cast(pd.DataFrame, on_cluster.lists(self, users, options))
        with threads(self.n_jobs):
            state, ranker = self._ranker(order)
            similar = self.state_with_lists().ranker if diversity else None
            controls = Controls.of(
                state.schema, similar, boosts, diversity, categories, max_per_category
            )
            request = top_n.Request(n, candidates, exclude, min_rating, controls)
            return top_n.recommend(state, ranker, users, request, include_seen)

    def similar_items(
        self,
        items: ColumnLike,
        n: int = 10,
        *,
        candidates: ItemsLike | None = None,
        exclude: ItemsLike | None = None,
        min_rating: float | None = None,
        boosts: ByItem | None = None,
        diversity: float = 0.0,
        categories: ByItem | None = None,
        max_per_category: int | None = None,
    ) -> pd.DataFrame:
        """For each of these items, the `n` others that the most similar users pick.

        The filters are those of `recommend`. A dict of candidates or exclusions gives each of
        `items` its own, and `min_rating` applies to what a stranger would give.

        Returns
        -------
        data frame
            Columns item, similar_item, rank (from 1) and similarity.
        """
        with threads(self.n_jobs):
            state, ranker = self._ranker("picks")
            controls = Controls.of(
                state.schema, ranker, boosts, diversity, categories, max_per_category
            )
            request = top_n.Request(n, candidates, exclude, min_rating, controls)
            return top_n.similar_items(state, ranker, items, request)

    def similar_users(self, users: ColumnLike, n: int = 10) -> pd.DataFrame:
        """For each of these users, the `n` others whose `user_vectors` have the greatest cosine.

        Returns
        -------
        data frame
            Columns user, similar_user, rank (from 1) and similarity.
        """
        with threads(self.n_jobs):
            return vectors.similar_users(*self._ranker("picks"), users, n)

    def item_vectors(self, items: ColumnLike | None = None) -> pd.DataFrame:
        """A row of factors for these items, or for all, to put in an inner-product index."""
        with threads(self.n_jobs):
            return vectors.vectors(*self._ranker("picks"), ITEM, items)

    def user_vectors(self, users: ColumnLike | None = None) -> pd.DataFrame:
        """A row for these users, or for all, to query an index of `item_vectors` with."""
        with threads(self.n_jobs):
            return vectors.vectors(*self._ranker("picks"), USER, users)

    def reasons(
        self, users: ColumnLike | Frame, items: ColumnLike | None = None, n: int = 3
    ) -> pd.DataFrame:
        """Why each user is offered each item: their own items that add most to its score.

        Parameters
        ----------
        users, items : ids
            Equally many of each, or a single id that goes with all of the others. `users` may
            instead be a frame of pairs, such as the result of `recommend`.
        n : int, default 3
            The most reasons for one pair.

        Returns
        -------
        data frame
            Columns user, item, because and contribution, the strongest first. `because` is one of
            the user's items, and its contribution is how far the score falls without it. For a
            popular item that owes little to any of them it is "popular now", with the whole
            score. A pair for which neither holds has no row.
        """
        user_ids, item_ids, _ = pair_columns(users, items)
        with threads(self.n_jobs):
            return reasons(*self._ranker("picks"), user_ids, item_ids, n)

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

    def for_visitors(self, events: Visits = None, user_features: Features | None = None) -> Self:
        """A model that knows only the users in `events` and copies nothing from this one.

        Its cost does not grow with the number of users, so it suits serving one request.

        Parameters
        ----------
        events : Interactions, Ratings, data frame or dict
            A dict gives each visitor's items, `{"ann": [10, 11]}`, or their counts or ratings,
            `{"ann": {10: 5}}`. It has no times, so no order. Unknown items are ignored.
        user_features : data frame indexed by id, optional
        """
        if is_on_dask(events):
            raise ValueError("for the lists of the users in a Dask frame, call recommend(frame)")
        with threads(self.n_jobs):
            state = self.state_with_lists()
            state = updates.for_visitors(state, *as_visits(events, state.schema), user_features)
        return self.with_state(state)

    def forget(self, users: ColumnLike | None = None, items: ColumnLike | None = None) -> Self:
        """A new model without the ids, the events and the features of these users and items.

        What was learned from them stays, in sums over many, until the model is fitted again.
        """
        with threads(self.n_jobs):
            state = self.state_with_lists()
            for side, ids in ((USER, users), (ITEM, items)):
                if ids is not None:
                    state = privacy.forget(state, side, as_ids(ids, "id to forget"))
        return self.with_state(state)

    def export(self, path: FilePath) -> None:
        """Write a serving file, which holds no user and serves through `for_visitors`.

        `stagerec.load` maps it into memory, so that worker processes share one copy.
        """
        write_model(self, privacy.for_serving(self.state_with_lists()), path, mapped=True)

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

    def _ranker(self, order: Order) -> tuple[ModelState, Ranker]:
        if order not in ("auto", "picks", "rating"):
            raise ValueError(f"order must be 'auto', 'picks' or 'rating', got {order!r}")
        state = self.fitted_state() if order == "rating" else self.state_with_lists()
        if order != "rating" and state.ranker is not None:
            return state, state.ranker
        if order == "picks":
            raise ValueError("this model was fitted with lists=False; it has only order='rating'")
        if state.predictor is None:
            raise ValueError(f"{type(self).__name__} predicts no ratings to order by")
        return state, RatingOrder.of(state.predictor, state.item_counts)
