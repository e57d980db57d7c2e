"""What every fitted model can be asked: lists, their reasons, similar items and vectors."""

from __future__ import annotations  # so that `help` shows the names of types, not their expansions

from typing import cast

import pandas as pd

from ..cluster.interactions import is_on_dask
from ..core.arrays import ColumnLike
from ..core.contract import Ranker
from ..core.inputs.pairs import pair_columns
from ..core.parsing.frames import Frame
from ..core.rows import ITEM, USER
from ..core.runtime.threads import threads
from . import on_cluster, top_n, vectors
from .estimator import Estimator
from .filters import ItemsLike
from .rating_order import RatingOrder
from .reasons import reason_table
from .request import ByItem, Order, Request
from .state import ModelState
from .titles import TitlesLike


class Recommender(Estimator):
    """Base class of every model, whether it predicts ratings or only makes lists.

    `Estimator` has its parameters, and its methods to fit, update and save.
    """

    def recommend(
        self,
        users: ColumnLike | None = None,
        n: int = 10,
        *,
        candidates: ItemsLike | None = None,
        exclude: ItemsLike | None = None,
        order: Order = "auto",
        include_seen: bool | None = None,
        min_rating: float | None = None,
        boosts: ByItem | None = None,
        diversity: float = 0.0,
        categories: ByItem | None = None,
        max_per_category: int | None = None,
        titles: TitlesLike | None = None,
        reasons: int | None = None,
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
        include_seen : bool, optional
            Whether a list may hold the items that its user has rated or picked. By default it
            holds unrated ones if people return to items, and otherwise none.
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
        titles : dict, series or data frame by item, optional
            Adds a column title, and names the items among the reasons.
        reasons : int, optional
            Adds a column because, with up to this many of the `reasons` as one text.

        Returns
        -------
        data frame
            Columns user, item, rank (from 1), score and, from a model of ratings,
            predicted_rating. With boosts or diversity, the score is 1 / the adjusted place.
        """
        request = Request(
            n=n,
            candidates=candidates,
            exclude=exclude,
            order=order,
            include_seen=include_seen,
            min_rating=min_rating,
            boosts=boosts,
            diversity=diversity,
            categories=categories,
            max_per_category=max_per_category,
            titles=titles,
            reasons=reasons,
        )
        if is_on_dask(users):
            return cast(pd.DataFrame, on_cluster.lists(self, users, request))
        with threads(self.n_jobs):
            if diversity:  # the model of picks tells which items are alike, in any order
                self.state_with_lists()
            return top_n.recommend(*self._ranker(order), users, request)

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
        titles: TitlesLike | None = None,
    ) -> pd.DataFrame:
        """For each of these items, the `n` others that the most similar users pick.

        The options are those of `recommend`. A dict of candidates or exclusions gives each of
        `items` its own, and `min_rating` applies to what a stranger would give.

        Returns
        -------
        data frame
            Columns item, similar_item, rank (from 1) and similarity.
        """
        request = Request(
            n=n,
            candidates=candidates,
            exclude=exclude,
            min_rating=min_rating,
            boosts=boosts,
            diversity=diversity,
            categories=categories,
            max_per_category=max_per_category,
            titles=titles,
        )
        with threads(self.n_jobs):
            return top_n.similar_items(*self._ranker("picks"), items, request)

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
            self.fitted_state().check_serves_users()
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
            the user's items, or "picked before" for the item itself, and its contribution is how
            far the score falls without it. Those under a tenth of the strongest are left out. A
            popular item that owes little to any has the one reason "popular now", with the whole
            score. A pair for which nothing holds has no row.
        """
        user_ids, item_ids, _ = pair_columns(users, items)
        with threads(self.n_jobs):
            return reason_table(*self._ranker("picks"), user_ids, item_ids, n)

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
