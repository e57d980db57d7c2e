"""Lists beside those of tuned implicit and irspack, on the data in STAGEREC_DATA.

python -m bench.studies.list_peers                 # the usual tables, with the recorded settings
python -m bench.studies.list_peers beauty --tune   # one table, tuning the peers again

A peer is tuned for NDCG on up to 3,000 users of the task's validation split. Besides its own
settings, it may weigh a pick by its rating, and a history by recency. stagerec has its defaults.
"""

from contextlib import redirect_stdout
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from io import StringIO
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

import stagerec as sr

from .common import SETTINGS, THREADS, available, parse, show, timed
from .list_tasks import TASKS
from .tuning import tuned

USUAL_NAMES = ["gowalla", "ml-1m-lists", "beauty", "ml-100k-random"]
NAMES = [*USUAL_NAMES, "ml-1m-sequence", "ml-1m-random"]
N_VALIDATION_USERS = 3000
RANKS = [16, 32, 64, 128, 256, 512]
RATING_POWERS = [0, 1, 2, 4, 6]
HALF_LIVES = [0.25, 0.5, 1, 2, 5, 15, 50, 1e9]  # in picks back from the latest


class ListPeer:
    """`Peer(train, **settings).fit().lists(task)`. Construction converts the data."""

    most_items, coupled = np.inf, ()

    def __init__(self, train, rating_power=0, **settings):
        import_module(self.module)  # loads its BLAS, so that the limits reach it
        self.users, self.items = (pd.Index(np.unique(train[side])) for side in ("user", "item"))
        self.rating_power, self.settings = rating_power, settings
        self.matrix = self.weighted(train, self.users)

    def weighted(self, events, users, half_life=None):
        weights = np.ones(len(events))
        if "rating" in events:
            weights *= (events["rating"] / events["rating"].mean()) ** self.rating_power
        if half_life is not None:
            back = events.groupby("user")["timestamp"].rank(ascending=False) - 1
            weights *= np.maximum(0.5 ** (back / half_life), 1e-9)  # a zero would not count as seen
        rows, columns = users.get_indexer(events["user"]), self.items.get_indexer(events["item"])
        known = (rows >= 0) & (columns >= 0)
        entries = (np.asarray(weights)[known], (rows[known], columns[known]))
        return sparse.csr_matrix(entries, (len(users), len(self.items)), np.float32)

    def lists(self, task, half_life=None):
        users = pd.Index(task.test["user"].unique())
        events = task.train if task.history is None else task.history
        histories, rows = self.weighted(events, users, half_life), self.users.get_indexer(users)
        as_fitted = task.history is None and half_life is None and rows.min() >= 0
        with threadpool_limits(self.blas_threads, "blas"):
            best = self.best(histories, rows if as_fitted else None, task.k)
        ranks = np.tile(np.arange(task.k) + 1, len(users))
        return pd.DataFrame(
            {"user": users.repeat(task.k), "item": self.items[best.ravel()], "rank": ranks}
        )

    def fit(self):
        with threadpool_limits(self.blas_threads, "blas"), redirect_stdout(StringIO()):
            self.model = self.learn()
        return self


class ImplicitALS(ListPeer):
    name, module, blas_threads = "implicit's ALS", "implicit", 1  # as implicit asks
    coupled = ("alpha", "regularization")
    ladders: ClassVar = {
        "alpha": [0.5, 1, 2, 5, 10, 20, 40, 80, 160, 320],
        "regularization": [0.1, 1, 3, 10, 30, 60, 100, 200, 400],
        "factors": RANKS,
    }

    @staticmethod
    def start(is_sparse):
        return {"alpha": 40 if is_sparse else 2, "regularization": 60, "factors": 128}

    def learn(self):
        from implicit.cpu.als import AlternatingLeastSquares

        model = AlternatingLeastSquares(num_threads=THREADS, random_state=0, **self.settings)
        model.fit(self.matrix, show_progress=False)
        return model

    def best(self, histories, rows, k):
        users = np.arange(histories.shape[0]) if rows is None else rows
        return self.model.recommend(users, histories, k, recalculate_user=rows is None)[0]


class Irspack(ListPeer):
    module, blas_threads, fixed = "irspack", THREADS, {"n_threads": THREADS}

    def learn(self):
        import irspack

        return getattr(irspack, self.kind)(self.matrix, **self.fixed, **self.settings).learn()

    def best(self, histories, rows, k):
        from irspack.utils.id_mapping import retrieve_recommend_from_score

        blocks = []
        for start in range(0, histories.shape[0], 512):
            block = slice(start, start + 512)
            if rows is None:
                scores = self.model.get_score_cold_user_remove_seen(histories[block])
            else:
                scores = self.model.get_score_remove_seen(rows[block])
            ranked = retrieve_recommend_from_score(np.asarray(scores), [], k, THREADS)
            blocks += [[item for item, _ in row] for row in ranked]
        return np.array(blocks)


class IrspackALS(Irspack):
    """With the penalty scaled by frequency, as in Rendle et al. (2022)."""

    name, kind = "irspack's iALS", "IALSRecommender"
    coupled = ("reg", "alpha0")
    ladders: ClassVar = {
        "reg": [0.0003, 0.001, 0.002, 0.004, 0.008, 0.016, 0.03, 0.06],
        "alpha0": [0.003, 0.01, 0.03, 0.1, 0.3, 1, 3],
        "n_components": RANKS,
    }

    @staticmethod
    def start(is_sparse):
        sharp = {"alpha0": 0.03, "reg": 0.002} if is_sparse else {"alpha0": 0.3, "reg": 0.016}
        return sharp | {"n_components": 128}


class RP3beta(Irspack):
    name, kind = "irspack's RP3beta", "RP3betaRecommender"
    ladders: ClassVar = {
        "beta": [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8],
        "alpha": [0.2, 0.4, 0.6, 0.8, 1, 1.2],
        "top_k": [30, 100, 300, 1000],
        "normalize_weight": [False, True],
    }

    @staticmethod
    def start(is_sparse):
        beta = 0.2 if is_sparse else 0.5
        return {"beta": beta, "alpha": 0.8, "top_k": 300, "normalize_weight": False}


class Edlae(Irspack):
    """EASE, whose penalty may grow with an item's count (Steck, 2020). Its matrix is dense."""

    name, kind, fixed, most_items = "irspack's EASE", "EDLAERecommender", {}, 20_000
    ladders: ClassVar = {
        "reg": [1, 10, 30, 100, 300, 1000, 3000],
        "dropout_p": [0, 0.2, 0.4, 0.6, 0.8],
    }

    @staticmethod
    def start(is_sparse):
        return {"reg": 100, "dropout_p": 0.4}


PEERS = [ImplicitALS, IrspackALS, RP3beta, Edlae]


def settings_of(peer, name, again=False):
    task = TASKS[name](True)
    users = task.test["user"].drop_duplicates().sample(frac=1, random_state=0)[:N_VALIDATION_USERS]
    task = replace(task, test=task.test[task.test["user"].isin(users)])
    density = len(task.train) / task.train["user"].nunique() / task.train["item"].nunique()
    ladders = {"half_life": HALF_LIVES} if "timestamp" in task.train else {}
    ladders |= {"rating_power": RATING_POWERS} if "rating" in task.train else {}
    start = peer.start(density < 0.005) | {"half_life": 2, "rating_power": 2}

    @lru_cache(2)  # another half-life needs no new fit
    def fitted(**settings):
        return peer(task.train, **settings).fit()

    def ndcg(settings):
        own = {name: value for name, value in settings.items() if name != "half_life"}
        return task.score(fitted(**own).lists(task, settings.get("half_life")))["ndcg"]

    return tuned(name, peer.name, ladders | peer.ladders, start, ndcg, peer.coupled, again)


def row(label, task, fit, lists):
    fit_seconds, model = timed(fit, repeats=1)
    list_seconds, listed = timed(lambda: lists(model), repeats=1)
    return {"model": label, **task.score(listed), "fit, s": fit_seconds, "lists, s": list_seconds}


def peer_row(peer, name, task, again):
    settings = settings_of(peer, name, again)
    half_life = settings.pop("half_life", None)
    fit = peer(task.train, **settings).fit
    return row(peer.name, task, fit, lambda model: model.lists(task, half_life))


def table(name, options):
    task = TASKS[name](False)
    if not options.only_peers:
        kinds = [sr.StagewiseBlend] if "rating" in task.train else []
        for model in (kind(**SETTINGS) for kind in [*kinds, sr.StagewiseRanker, sr.Popularity]):
            yield row(type(model).__name__, task, lambda m=model: task.fit(m), task.lists)
    for peer in PEERS:
        if available(peer.module, options) and task.train["item"].nunique() <= peer.most_items:
            yield peer_row(peer, name, task, options.tune)


if __name__ == "__main__":
    options = parse(
        __doc__,
        NAMES,
        USUAL_NAMES,
        tune={"action": "store_true", "help": "tune the peers again, and record the result"},
        no_peers={"action": "store_true", "help": "leave out the other libraries"},
        only_peers={"action": "store_true", "help": "leave out stagerec"},
    )
    for name in options.names:
        show(name, list(table(name, options)))
