"""Other libraries behind one interface: `Peer(train).fit().predict(test)`.

Converting the ratings happens on construction, so that a peer's time leaves it out.
"""

from contextlib import redirect_stdout
from importlib.util import find_spec
from io import StringIO

import numpy as np
import pandas as pd
from scipy import sparse

from .common import THREADS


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

        self.model = CMF(scale_lam=True, nthreads=THREADS, verbose=False, **self.params)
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
