"""Kernels of the rating models on one thread, replaying the first calls that real work makes."""

import copy
from contextlib import suppress
from functools import cache
from unittest.mock import patch

import numpy as np

import stagerec as sr
from stagerec import _kernels
from stagerec.core import rows as core  # asv would take Rows.time_range for a benchmark
from stagerec.members.shared.corating import angular_distances

from .common import SIZES, _Timed, workload

N_CALLS = 8


def use(model):
    def work(train):
        model.set_params(random_state=0, n_jobs=1, lists=False).fit(train).predict(train)

    return work


def distances(train):
    shape = (train.n_users, train.n_items)
    rows = core.Rows.from_entries(train.user_codes, train.item_codes, shape, train.values)
    angular_distances(rows, rows.take(np.arange(256)))


BLEND = sr.StagewiseBlend([sr.BiasBaseline(), sr.UserAverage(), sr.ItemAverage()])
CALLERS = {
    "corating.angles": distances,
    "corating.strongest_links": use(sr.Neighbours()),
    "corating.linked_sums": use(sr.Neighbours()),
    "descent.deal": use(sr.RegularizedSVD()),
    "descent.descend": use(sr.RegularizedSVD()),
    "latent.likelihood_gradient": use(sr.NonlinearPMF()),
    "nonnegative.update_rows": use(sr.NMF()),
    "planes.add_planes": use(sr.HybridMF(loss="ordinal")),
    "process.solve_rows": use(sr.GaussianProcess(factors=sr.BayesianMF(n_sweeps=5))),
    "process.predict_pairs": use(sr.GaussianProcess(factors=sr.BayesianMF(n_sweeps=5))),
    "products.pair_products": use(sr.RegularizedSVD(n_epochs=1)),
    "products.sparse_product": use(sr.BayesianMF(n_sweeps=5)),
    "ranking.ordinal": use(sr.HybridMF(loss="ordinal")),
    "ranking.ndcg": use(sr.HybridMF(loss="ndcg")),
    "scoring.entity_sums": use(BLEND),
    "scoring.product_sums": use(BLEND),
    "solve.solve_rows": use(sr.BayesianMF()),
    "triangular.mixtures": use(BLEND),
}


class Enough(Exception):
    pass


@cache
def recorded(size, name):
    """The kernel, and copies of the arguments of its first calls."""
    module, function = name.split(".")
    module, calls = getattr(_kernels, module), []
    kernel = getattr(module, function)

    def record(*args, **keywords):
        calls.append(copy.deepcopy((args, keywords)))
        if len(calls) == N_CALLS:
            raise Enough
        return kernel(*args, **keywords)

    with patch.object(module, function, record), suppress(Enough):
        CALLERS[name](workload(size).rating_split[0])
    assert calls, f"nothing called {name}"
    return kernel, calls


class Kernels(_Timed):
    params = (SIZES, list(CALLERS))

    def setup(self, size, name):
        # Kernels write to their arguments, so each run needs fresh copies.
        kernel, calls = copy.deepcopy(recorded(size, name))
        self.work = lambda: [kernel(*args, **keywords) for args, keywords in calls]
