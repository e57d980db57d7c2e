"""The model contract. Ids, scale, clipping and threads are handled here, once."""

from dataclasses import KW_ONLY, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from .core.arrays import Codes, Doubles, Floats
from .core.checks import check_memory
from .core.pairs import pair_columns, with_values
from .core.parameters import check_params, estimator, jobs
from .core.part import Part, draw_seed
from .core.ratings import as_ratings
from .core.rows import ITEM
from .core.threads import even_ranges, run, threads
from .core.training import Pairs, TrainingSet
from .members.ranking.picks import Picks
from .serving import top_n, updates
from .storage.archive import FilePath, write_archive

PAIRS_PER_TASK = 1 << 15
DIVERGED = 10.0  # training error, in standard deviations of the ratings


@estimator
class Model(Part):
    """Base class of every member and blend.

    A subclass writes `_predict`, and `_fit_rows` or `_fit` or both. It sees codes instead of
    ids, and ratings with mean 0 and variance 1.

    Parameters
    ----------
    random_state : int, optional
        The same seed gives the same model at any thread count and row order.
    n_jobs : int, default -1
        Threads to use; -1 is all cores.
    """

    _: KW_ONLY
    n_jobs: int | None = jobs()

    def fit(self, ratings: Any, user_features: Any = None, item_features: Any = None) -> Self:
        """Learn from ratings and, optionally, tables of user and item features.

        Parameters
        ----------
        ratings : Ratings, data frame or sparse matrix
        user_features, item_features : data frame indexed by id, optional
            Ids without ratings become known to the model through their features.
        """
        check_params(self)
        if np.ndim(user_features) == 1 and np.shape(user_features) == np.shape(ratings)[:1]:
            ratings, user_features = with_values(ratings, user_features), None  # fit(X, y)
        tables = [user_features, item_features]
        ratings = as_ratings(ratings)
        needed = self._bytes_needed(len(ratings), ratings.n_users + ratings.n_items)
        check_memory(needed, f"fitting {type(self).__name__} to {ratings}")
        data = TrainingSet.build(ratings, tables, draw_seed(self.random_state))
        fitted = clone(self)  # so that a failed or interrupted fit leaves this model as it was
        with threads(self.n_jobs):
            fitted._train(data)
        data.release()
        vars(self).pop("_picks", None)
        params = self._params()
        vars(self).update({k: v for k, v in vars(fitted).items() if k not in params})
        return self

    def predict(self, users: Any, items: Any = None, timestamps: Any = None) -> Doubles:
        """Predict ratings, within the rating scale. Unknown users and items are allowed.

        Parameters
        ----------
        users, items : ids
            Equally many of each, or a single id that goes with all of the others. `users` may
            instead be a `Ratings` or a data frame of pairs.
        timestamps : optional
            When each rating is given; None, NaN or NaT where that is unknown.
        """
        pairs = self._pairs(users, items, timestamps)
        with threads(self.n_jobs):
            scores = self._scores(pairs)
        return self.data_.scale.ratings(scores)

    def score(self, ratings: Any, y: Any = None) -> float:
        """Minus the RMSE on `ratings`, so that scikit-learn's searches can maximize it."""
        from sklearn.metrics import root_mean_squared_error  # slow to import

        if y is None:
            ratings = as_ratings(ratings)
            y = ratings.values
        return -float(root_mean_squared_error(y, self.predict(ratings)))

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        candidates: Any = None,
        exclude: Any = None,
        order: top_n.Order = "auto",
    ) -> pd.DataFrame:
        """The best items for each user among those that the user has not rated.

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
            "picks" ranks by how likely the user is to pick an item and to rate it highly, and
            "rating" by the unclipped predicted rating. "auto" is "picks" for a blend. For other
            models it is "rating", but a user without ratings chooses among the most rated items.

        Returns
        -------
        data frame
            Columns user, item, rank (from 1), score and predicted_rating.
        """
        self._data()
        with threads(self.n_jobs):
            return top_n.recommend(self, users, n, candidates, exclude, order)

    def similar_items(self, items: Any, n: int = 10) -> pd.DataFrame:
        """For each of these items, the `n` others that the most similar users pick.

        Returns
        -------
        data frame
            Columns item, similar_item, rank (from 1) and similarity: a cosine, shrunk towards 0
            when the similar item has few ratings.
        """
        self._data()
        with threads(self.n_jobs):
            return top_n.similar_items(self, items, n)

    def fold_in(
        self, ratings: Any = None, user_features: Any = None, item_features: Any = None
    ) -> Self:
        """A new model that also knows these ratings and features. This one is unchanged.

        Nothing is refitted but the users concerned, and the items that are new or have gained
        about a quarter more ratings. A new rating of a pair replaces the old one.
        """
        ratings = None if ratings is None else as_ratings(ratings)
        data, batches = updates.merge(self._data(), ratings, [user_features, item_features])
        with threads(self.n_jobs):
            model = self._grown(data)
            for batch in batches:
                model = model._refitted(batch)
        return model

    def for_visitors(self, ratings: Any, user_features: Any = None) -> Self:
        """A model that knows only the users in `ratings` and copies nothing from this one.

        Its cost does not grow with the number of users, so it suits serving one request.
        Ratings of unknown items are ignored.
        """
        data = updates.visitors(self._data(), as_ratings(ratings), user_features)
        with threads(self.n_jobs):
            return self._with_users(data)

    def save(self, path: FilePath) -> None:
        """Write the fitted model to one file, which `stagerec.load` reads.

        The file holds the training ratings too. If saving fails or is interrupted, a file that
        was already at `path` is left as it was.
        """
        self._data()
        write_archive(self, path)

    def _bytes_needed(self, n_ratings: int, n_rows: int) -> float:
        """A low estimate of a fit's peak memory, for this many ratings and users and items."""
        return 40 * n_ratings + 16 * (getattr(self, "rank", None) or 1) * n_rows

    def _predict(self, pairs: Pairs) -> Floats:
        """Standardized, unclipped predictions. Called from several threads at once."""
        raise NotImplementedError

    def _predict_block(self, users: Codes) -> Floats:
        """The same for these users against every item. Override it if there is a faster way."""
        items = np.arange(self.data_.shape[ITEM], dtype=np.int32)
        pairs = Pairs(np.repeat(users, len(items)), np.tile(items, len(users)))
        return self._scores(pairs).reshape(len(users), len(items))

    def _scores(self, pairs: Pairs) -> Floats:
        """`_predict` in bounded memory, on the current threads."""
        scores = np.empty(len(pairs), np.float32)

        def fill(rows: slice) -> None:
            scores[rows] = self._predict(pairs[rows])

        run(fill, even_ranges(len(pairs), PAIRS_PER_TASK))
        self._check_finite(scores)
        return scores

    def _check_finite(self, scores: Floats) -> None:
        if not np.isfinite(scores).all():
            raise ValueError(f"{type(self).__name__} has diverged: a prediction is not finite")

    @cached_property
    def _picks(self) -> Picks:
        """The model's `picks_`. A model fitted without them learns them on first use."""
        picks: Picks | None = getattr(self, "picks_", None)
        if picks is None:
            data = replace(self.data_)
            if data.n_ratings != data.counts(ITEM).sum():
                raise ValueError("only a blend knows what visitors pick; use fold_in instead")
            picks = Picks()._fitted_to(data)
            data.release()
        return picks

    def _train(self, data: TrainingSet) -> None:
        super()._train(data)
        rows = data.by_user
        entries = np.arange(0, data.n_ratings, data.n_ratings // 256 + 1, dtype=np.int32)
        scores = self._scores(Pairs(rows.owners_of(entries), rows.indices[entries]))
        if np.abs(scores).sum() > DIVERGED * (1 + np.abs(rows.values[entries])).sum():
            raise ValueError(
                f"{type(self).__name__} has diverged: its predictions lie far outside the scale"
            )

    def _data(self) -> TrainingSet:
        if not hasattr(self, "data_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return self.data_

    def _pairs(self, users: Any, items: Any, timestamps: Any) -> Pairs:
        return self._data().pairs(*pair_columns(users, items, timestamps))
