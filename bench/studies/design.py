"""What each part of the default blend is worth. `bench.studies.accuracy` runs these studies."""

from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone

import stagerec as sr
from stagerec.blend import spaces
from stagerec.blend.held_out import Evidence, rehearse
from stagerec.blend.local_weights import LocalWeights
from stagerec.core.pairs import pair_columns
from stagerec.core.threads import threads
from stagerec.core.training import TrainingSet
from stagerec.members.shared import links
from stagerec.paper.manual import FeatureWeights

from .common import THREADS, available, blend, scored, split

DATA = ("ml-100k", "ml-1m")
FWLS = FeatureWeights(tuple(np.logspace(0, 6, 13).tolist()))  # validation picks the penalty


def coded(train):
    return TrainingSet.build(train, [None, None], 0)


def stacked(start, held, evidence):
    """LightGBM on the residuals of constant weights; validation picks tree size and count."""
    import lightgbm

    def inputs(evidence):
        base = start._combine(evidence)
        gaps = evidence.predictions - base[:, None]
        return base, np.column_stack([base, gaps, gaps.std(axis=1), evidence.statistics])

    (base, x), valid = inputs(held.evidence), np.random.default_rng(0).random(len(held)) < 0.2
    rest, check = (lightgbm.Dataset(x[m], (held.ratings - base)[m]) for m in (~valid, valid))
    params = {"learning_rate": 0.03, "min_data_in_leaf": 200, "lambda_l2": 10, "verbose": -1}
    params |= {"feature_fraction": 0.7, "bagging_fraction": 0.7, "bagging_freq": 1}
    boosters = [
        lightgbm.train(
            params | {"num_leaves": leaves, "num_threads": THREADS},
            rest,
            2000,
            [check],
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
        )
        for leaves in (4, 12, 32)
    ]
    best = min(boosters, key=lambda booster: booster.best_score["valid_0"]["l2"])
    base, x = inputs(evidence)
    return base + best.predict(x)


def weighting_errors(train, test, options):
    """The test RMSE of each way to weight one set of members and held-out predictions."""
    model, data = blend(), coded(train)
    with threads(THREADS):
        rehearsal = rehearse(model._default_members(data), data, model._plan(data))
        held, names = rehearsal.timeless, [type(m).__name__ for m in rehearsal.members]
        pairs = data.pairs(*pair_columns(test))
        evidence = Evidence.gather(rehearsal.members, rehearsal.statistics, pairs)
        ways = {"induced": model._combiner(), "constant": LocalWeights(0), "FWLS": FWLS}
        ways = {name: way._learned_from(data, held, names) for name, way in ways.items()}
        scores = {name: way._combine(evidence) for name, way in ways.items()}
    if available("lightgbm", options):
        scores["LightGBM"] = stacked(ways["constant"], held, evidence)
    return {k: sr.rmse(test, data.scale.ratings(s)) for k, s in scores.items()}


def weighting(options):
    """Induced weights beside others, with a two-sided paired t-test over the splits."""
    for data, n in zip(DATA, (options.splits, min(options.splits, 3)), strict=True):
        errors = pd.DataFrame(weighting_errors(*split(data, seed=s), options) for s in range(n))
        yield {"data": data, "weights": "induced", "rmse": errors["induced"].mean()}
        for name in errors.columns[1:]:
            gains = errors[name] - errors["induced"]
            row = {"data": data, "weights": name, "rmse": errors[name].mean()}
            row |= {"gain of induced": f"{gains.mean():.5f}", "wins": f"{(gains > 0).sum()} of {n}"}
            yield row | {"p": f"{stats.ttest_1samp(gains, 0).pvalue:.2g}"}


def label(member):
    side = getattr(member, "side", None)
    return type(member).__name__ + (f" by {side}" if side else "")


def changes(data, results):
    """Rows for named results, each compared with the first."""
    first = next(iter(results.values()))["rmse"]
    for name, result in results.items():
        yield {"data": data, "blend": name, **result, "change": result["rmse"] - first}


def ablation(_):
    """The blend without each default member, and with each other one.

    A Gaussian process fits its own factors when they are no longer a member.
    """
    for data in DATA:
        train, test = split(data)
        members = blend()._default_members(coded(train))
        factors = next(m for m in members if isinstance(m, sr.BayesianMF))
        others = [sr.BiasBaseline(), sr.SlopeOne(), sr.RegularizedSVD(), sr.PMF(), sr.NMF()]
        others += [sr.NonlinearPMF(), sr.HybridMF()]
        for side in ("user", "item"):
            others += [sr.Neighbours(side), sr.GaussianProcess(side, factors)]
        cases = {"default": members}
        cases |= {f"- {label(m)}": [kept for kept in members if kept is not m] for m in members}
        cases |= {f"+ {label(m)}": [*members, m] for m in others if f"- {label(m)}" not in cases}
        results = {name: scored(blend(members=m), train, test) for name, m in cases.items()}
        yield from changes(data, results)


def efforts(_):
    """Each setting of `effort`."""
    for data in DATA:
        levels = ("default", "fast", "best")
        yield from changes(data, {e: scored(blend(effort=e), *split(data)) for e in levels})


def approximations(_):
    """What large data bring about, forced on ML-1M. Each may cost .002."""
    train, test = split("ml-1m")
    members = blend()._default_members(coded(train))
    if not any(isinstance(member, sr.Neighbours) for member in members):
        members.append(sr.Neighbours())  # as on wide data, where links are cut short
    short = [clone(m).set_params(max_row=512) if hasattr(m, "max_row") else m for m in members]
    few_links = [partial(patch.multiple, links, FREE_LINKS=50 * train.n_items, LINKS_PER_RATING=0)]
    few_links += [partial(patch.multiple, links, FREE_CORATINGS=0, CORATINGS_PER_RATING=200)]
    few_landmarks = [partial(patch.object, spaces, "MAX_DISTANCES", 32 * train.n_users)]
    results = {}
    for name, (used, patches) in {
        "none forced": (members, []),
        "rows of at most 512": (short, []),
        "50 links an item, 200 co-ratings a rating": (members, few_links),
        "32 landmark users": (members, few_landmarks),
        "all of these": (short, few_links + few_landmarks),
    }.items():
        with ExitStack() as stack:
            for make in patches:
                stack.enter_context(make())
            results[name] = scored(blend(members=used), train, test)
    return changes("ml-1m", results)
