"""Other libraries behind one interface: `Peer(train).fit().predict(test)`.

Converting the ratings happens on construction, so that a peer's time leaves it out.

python -m bench.studies.peers                     # each tuned peer's test RMSE
python -m bench.studies.peers filmtrust --tune    # on one data set, tuning them again
"""

from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.util import find_spec
from io import StringIO

import numpy as np
import pandas as pd
from scipy import sparse

import stagerec as sr
from stagerec.core.inputs.ratings import split_rows

from .common import THREADS, error, parse, show, split
from .tuning import tuned


class Peer:
    module = ""

    def __init__(self, train, **params):
        self.train, self.params, self.mean = train, params, train.values.mean()
        self.matrix = sparse.coo_matrix((train.values, (train.user_codes, train.item_codes)))
        self.prepare()

    @classmethod
    def installed(cls):
        return find_spec(cls.module) is not None

    def prepare(self):
        pass

    def codes(self, test):
        """The training codes of each test row's user and item; -1 if unknown."""
        users = pd.Index(self.train.users.labels).get_indexer(test.users.labels)
        items = pd.Index(self.train.items.labels).get_indexer(test.items.labels)
        return users[test.user_codes], items[test.item_codes]

    def predict(self, test):
        scores = np.nan_to_num(self.scores(*self.codes(test)), nan=self.mean)
        return scores.clip(self.train.values.min(), self.train.values.max())


class MyFM(Peer):
    """myFM++: each user's id with the items they rated, and each item's id with its raters."""

    module = "myfm"

    def prepare(self):
        rated = sparse.csr_matrix((np.ones(self.matrix.nnz), (self.matrix.row, self.matrix.col)))
        self.tables = []
        for sets in (rated, rated.T.tocsr()):
            scaled = sparse.diags(sets.getnnz(axis=1) ** -0.5) @ sets
            table = sparse.hstack([sparse.identity(sets.shape[0]), scaled], format="csr")
            table.resize(table.shape[0] + 1, table.shape[1])  # a blank last row for unknown ids
            self.tables.append(table)

    def blocks(self, *codes):
        from myfm import RelationBlock

        return [RelationBlock(c % t.shape[0], t) for c, t in zip(codes, self.tables, strict=True)]

    def fit(self):
        from myfm import MyFMRegressor

        n_users, n_items = self.matrix.shape
        self.model = MyFMRegressor(rank=self.params["rank"], random_seed=0)
        self.model.fit(
            None,
            self.train.values,
            X_rel=self.blocks(self.matrix.row, self.matrix.col),
            n_iter=self.params["n_iter"],
            n_kept_samples=self.params["n_iter"] - 5,
            group_shapes=[n_users, n_items, n_items, n_users],
        )
        return self

    def scores(self, users, items):
        return self.model.predict(None, X_rel=self.blocks(users, items), n_workers=THREADS)


class Smurff(Peer):
    """Gibbs sampling with Normal-Wishart priors, and a noise precision that suits MovieLens.

    It averages predictions as it samples, so a second, untimed run makes them.
    """

    module = "smurff"

    def fit(self, pairs=None):
        import smurff

        self.model = smurff.TrainSession(num_threads=THREADS, seed=0, verbose=0, **self.params)
        centred = self.matrix.copy()
        centred.data -= self.mean
        self.model.addTrainAndTest(centred, pairs, smurff.FixedNoise(1.5))
        self.model.init()
        while self.model.step():
            pass
        return self

    def scores(self, users, items):
        warm = (users >= 0) & (items >= 0)
        pairs = (np.ones(warm.sum()), (users[warm], items[warm]))
        self.fit(sparse.coo_matrix(pairs, self.matrix.shape))
        found = {tuple(p.coords): p.pred_avg for p in self.model.getTestPredictions()}
        return self.mean + np.array([found.get(p, 0) for p in zip(users, items, strict=True)])


class Libmf(Peer):
    module = "libmf"

    def prepare(self):
        with redirect_stdout(StringIO()):  # it prints where its library is
            from libmf import mf

        self.model = mf.MF(nr_threads=THREADS, quiet=True, lambda_p1=0, lambda_q1=0, **self.params)
        entries = [self.matrix.row, self.matrix.col, self.matrix.data]
        self.entries = np.column_stack(entries).astype(np.float32)

    def fit(self):
        self.model.fit(self.entries)
        return self

    def scores(self, users, items):
        products = (self.model.p_factors()[users] * self.model.q_factors()[items]).sum(axis=1)
        return np.where((users >= 0) & (items >= 0), products, np.nan)


class Cmfrec(Peer):
    module = "cmfrec"

    def fit(self, user_features=None, item_features=None):
        from cmfrec import CMF

        params = self.params | {"add_implicit_features": self.params.get("w_implicit", 0) > 0}
        self.model = CMF(scale_lam=True, nthreads=THREADS, verbose=False, **params)
        if user_features is None and item_features is None:
            self.model.fit(self.matrix)
        else:  # by id, so that rows with only features are known too
            users = user_features.rename_axis("UserId").reset_index()
            items = item_features.rename_axis("ItemId").reset_index()
            frame = self.train.to_frame().set_axis(["UserId", "ItemId", "Rating"], axis=1)
            self.model.fit(frame, U=users, I=items)
        return self

    def codes(self, test):
        if self.model.reindex_:
            return test.users.labels[test.user_codes], test.items.labels[test.item_codes]
        return super().codes(test)

    def scores(self, users, items):
        return self.model.predict(users, items)


class Surprise(Peer):
    module = "surprise"

    def prepare(self):
        import surprise

        values = self.train.values
        frame = pd.DataFrame({"user": self.matrix.row, "item": self.matrix.col, "rating": values})
        reader = surprise.Reader(rating_scale=(values.min(), values.max()))
        self.trainset = surprise.Dataset.load_from_df(frame, reader).build_full_trainset()
        self.model = getattr(surprise, self.params.pop("algorithm"))(**self.params)

    def fit(self):
        self.model.fit(self.trainset)
        return self

    def scores(self, users, items):
        pairs = zip(users.tolist(), items.tolist(), strict=True)
        return np.array([self.model.predict(user, item).est for user, item in pairs])


@dataclass
class Tuning:
    """A peer, the values that its settings may take, and where the search starts."""

    peer: type
    fixed: dict
    ladders: dict
    start: dict
    coupled: tuple = ()


TUNINGS = {
    "myFM++": Tuning(MyFM, {"n_iter": 200}, {}, {}),
    "cmfrec": Tuning(
        Cmfrec,
        {"niter": 15, "random_state": 0},
        {
            "lambda_": [0.02, 0.035, 0.05, 0.07, 0.1, 0.13, 0.17, 0.22, 0.3, 0.4],
            "w_implicit": [0, 0.05, 0.15, 0.5, 1, 2],  # 0 leaves out who rated what
            "k": [16, 32, 50, 100],
        },
        {"lambda_": 0.1, "w_implicit": 0.5, "k": 50},
    ),
    "Surprise's SVD": Tuning(
        Surprise,
        {"algorithm": "SVD", "random_state": 0},
        {
            "reg_all": [0.02, 0.035, 0.05, 0.08, 0.11, 0.15, 0.2],
            "n_epochs": [20, 35, 60, 100, 150],
            "init_std_dev": [0.005, 0.02, 0.1],
            "n_factors": [50, 100, 200],
        },
        {"reg_all": 0.05, "n_epochs": 60, "init_std_dev": 0.02, "n_factors": 100},
        ("reg_all", "n_epochs"),
    ),
}


def tuned_peer(label, data, train, again=False):
    """A peer for `train`, with the settings that did best on a tenth of `data`'s training part."""
    tuning = TUNINGS[label]
    if tuning.peer is MyFM:  # it samples its own penalties, and its rank hardly matters
        return MyFM(train, **tuning.fixed, rank=32 if data == "ml-1m" else 10)

    def score(settings):
        rest, held = sr.random_split(split(data)[0], 0.1)
        return -error(tuning.peer(rest, **tuning.fixed, **settings).fit(), held)

    settings = tuned(data, label, tuning.ladders, tuning.start, score, tuning.coupled, again)
    return tuning.peer(train, **tuning.fixed, **settings)


def cold_cmfrec(side, train, *features):
    """cmfrec fitted with features, and tuned on another fifth of the ids of one side."""
    weights = [0.03, 0.1, 0.3, 1, 3, 10, 30]
    ladders = {"lambda_": TUNINGS["cmfrec"].ladders["lambda_"], "w_user": weights}
    ladders |= {"w_item": weights, "k": [16, 32, 50, 100]}
    start = {"lambda_": 0.1, "w_user": 1, "w_item": 1, "k": 50}

    def score(settings):
        rest, held = split_rows(train, train.to_frame()[side].to_numpy() % 5 == 1)
        return -error(Cmfrec(rest, **settings).fit(*features), held)

    settings = tuned(f"ml-100k, unseen {side}s", "cmfrec", ladders, start, score)
    return Cmfrec(train, **settings).fit(*features)


if __name__ == "__main__":
    options = parse(
        __doc__,
        ["ml-100k", "u1", "ml-latest-small", "filmtrust", "ml-1m"],
        tune={"action": "store_true", "help": "tune the peers again, and record the result"},
        peers={"nargs": "+", "choices": TUNINGS, "default": list(TUNINGS)},
    )
    for name in options.names:
        train, test = split(name)
        peers = {label: tuned_peer(label, name, train, options.tune) for label in options.peers}
        show(name, [{"peer": k, "rmse": error(peer.fit(), test)} for k, peer in peers.items()])
