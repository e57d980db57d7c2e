"""What each part of the default blend is worth. `bench.studies.accuracy` runs these studies."""

from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone

import stagerec as sr
from stagerec.blend.rating.held_out import MetaFeatures, cross_fit_ratings
from stagerec.core.context import FitContext
from stagerec.core.inputs.pairs import pair_columns
from stagerec.core.runtime.threads import threads
from stagerec.features.coding import encode_training
from stagerec.members.shared import links

from .common import THREADS, available, blend, scored, split

DATA = ("ml-100k", "ml-1m")
FWLS = sr.FeatureWeightedBlend(penalties=np.logspace(0, 6, 13).tolist())  # validation picks one


def coded(train):
    return FitContext(*encode_training(sr.Interactions.from_ratings(train)), seed=0)


def stacked(start, held, meta):
    """LightGBM on the residuals of constant weights; validation picks tree size and count."""
    import lightgbm

    def inputs(meta):
        base = start.combine({}, meta)
        gaps = meta.predictions - base[:, None]
        return base, np.column_stack([base, gaps, gaps.std(axis=1), meta.statistics])

    (base, x), valid = inputs(held.meta), np.random.default_rng(0).random(len(held)) < 0.2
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
    base, x = inputs(meta)
    return base + best.predict(x)


def weighting_errors(train, test, options):
    """The test RMSE of each way to weight one set of members and held-out predictions."""
    model, context = blend(), coded(train)
    with threads(THREADS):
        fit = cross_fit_ratings(context, model.default_members(context), model.hold_out(context))
        held, names = fit.timeless, [type(m).__name__ for m in fit.members]
        pairs = context.schema.pairs(*pair_columns(test))
        meta = MetaFeatures.gather(fit.members, fit.statistics, context.users, pairs)
        ways = {"induced": model, "constant": blend(max_stages=0), "FWLS": FWLS}
        ways = {name: way.learn_weights(context, held, names) for name, way in ways.items()}
        scores = {name: way.combine(context.complete(way), meta) for name, way in ways.items()}
    if available("lightgbm", options):
        scores["LightGBM"] = stacked(ways["constant"], held, meta)
    return {k: sr.rmse(test, context.scale.ratings(s)) for k, s in scores.items()}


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
        members = blend().default_members(coded(train))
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
        yield from changes(
            data, {e: scored(blend(effort=e, lists=False), *split(data)) for e in levels}
        )


def approximations(_):
    """What large data bring about, forced on ML-1M. Each may cost .002."""
    train, test = split("ml-1m")
    members = blend().default_members(coded(train))
    if not any(isinstance(member, sr.Neighbours) for member in members):
        members.append(sr.Neighbours())  # as on wide data, where links are cut short
    short = [clone(m).set_params(max_row=512) if hasattr(m, "max_row") else m for m in members]
    few_links = [partial(patch.multiple, links, FREE_LINKS=50 * train.n_items, LINKS_PER_RATING=0)]
    few_links += [partial(patch.multiple, links, FREE_CORATINGS=0, CORATINGS_PER_RATING=200)]
    results = {}
    for name, (used, patches) in {
        "none forced": (members, []),
        "rows of at most 512": (short, []),
        "50 links an item, 200 co-ratings a rating": (members, few_links),
        "both": (short, few_links),
    }.items():
        with ExitStack() as stack:
            for make in patches:
                stack.enter_context(make())
            results[name] = scored(blend(members=used), train, test)
    return changes("ml-1m", results)
