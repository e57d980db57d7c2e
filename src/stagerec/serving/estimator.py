"""How every model is fitted, updated and saved. Ids, threads and files are handled here, once."""

from __future__ import annotations  # so that `help` shows the names of types, not their expansions

import copy
from dataclasses import KW_ONLY
from typing import ClassVar, Self, cast

from sklearn.exceptions import NotFittedError

from ..cluster.interactions import DaskEvents, is_on_dask
from ..core.arrays import ColumnLike
from ..core.context import FitContext, Learner, draw_seed
from ..core.inputs.ids import as_ids
from ..core.inputs.interactions import InteractionsLike, as_interactions
from ..core.parameters import RandomState, check_params, estimator, jobs, seed
from ..core.runtime.limits import check_memory
from ..core.runtime.threads import team_size, threads
from ..core.schema import Features
from ..features.coding import Forms, encode_training
from ..storage.container import FilePath
from ..storage.files import write_model
from . import on_cluster, privacy, updates
from .state import ModelState
from .summary import model_html
from .visitors import Visits, as_visits


@estimator
class Estimator(Learner):
    """The half of `Recommender` that fits, updates and saves a model.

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
        events: InteractionsLike | DaskEvents,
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

        An item that only these users had picked starts afresh, as a new one. What else was learned
        from them stays, in sums over many, until the model is fitted again.
        """
        with threads(self.n_jobs):
            state = self.state_with_lists()
            if users is not None:
                state = privacy.forget_users(state, as_ids(users, "id to forget"))
            if items is not None:
                state = privacy.forget_items(state, as_ids(items, "id to forget"))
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
        if not hasattr(self, "state_"):
            return model_html(repr(self), None, None)
        account = self.describe() if hasattr(self, "describe") else None  # blends have one
        return model_html(repr(self), self.state_, account)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:  # or scikit-learn's would show
        return {"text/plain": repr(self), "text/html": self._repr_html_()}
