"""Recall and NDCG of StagewiseRanker's lists, on the data in STAGEREC_DATA.

python -m bench.studies.lists accuracy                  # every protocol, with defaults
python -m bench.studies.lists weights ablation --data gowalla --validation
"""

from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import pandas as pd

import stagerec as sr
from stagerec.blend.lists.examples import Examples
from stagerec.blend.lists.induction import learn_weights
from stagerec.blend.lists.members import EFFORTS
from stagerec.core.rows import ITEM, USER
from stagerec.core.runtime.threads import even_ranges, run, threads
from stagerec.members.ranking.history import PickHistories

from . import common
from .common import SETTINGS, THREADS, timed
from .list_tasks import TASKS

BLENDED = ["gowalla", "ml-1m-lists", "beauty-attributes", "ml-1m-sequence", "online-retail"]
N_SAMPLED = 10_000  # test users on whom weights are compared


def ranker(options):
    return sr.StagewiseRanker(effort=options.effort, **SETTINGS)


class Recorder(sr.StagewiseRanker):
    """Keeps the examples that its weights learned from."""

    def cross_fitted(self, context):
        models, parts, self.examples_ = super().cross_fitted(context)
        return models, parts, self.examples_


@cache
def fitted(name, validation, effort):
    """A task, the ranker fitted to it, and the seconds that took."""
    task = TASKS[name](validation)
    seconds, model = timed(lambda: task.fit(Recorder(effort=effort, **SETTINGS)), repeats=1)
    return task, model, seconds


def accuracy(options):
    """Defaults, and the seconds that the fit and the test users' lists take"""
    for name in options.data or TASKS:
        task, model, fit_seconds = fitted(name, options.validation, options.effort)
        seconds, lists = timed(partial(task.lists, model), repeats=1)
        times = {"fit": fit_seconds, "lists": seconds}
        yield {"data": name, "k": task.k, **task.score(lists), "stages": len(model.stages_)} | times


class Shortlists:
    """One fit's examples and its test users' shortlists, on which other weights can be tried."""

    def __init__(self, name, options):
        task, self.model, _ = fitted(name, options.validation, options.effort)
        users = np.random.default_rng(0).permutation(task.test["user"].unique())[:N_SAMPLED]
        self.task = task = replace(task, test=task.test[task.test["user"].isin(users)])
        served = self.model if task.history is None else self.model.for_visitors(task.history)
        self.users, self.state = task.test["user"].unique(), served.fitted_state()
        codes = self.state.schema.encode(USER, self.users)
        with threads(THREADS):
            self.blocks = run(lambda rows: self._measure(codes[rows]), even_ranges(len(codes), 64))

    def _measure(self, users):
        blend, histories = self.state.ranker, self.state.data.histories(users)
        picks = PickHistories(histories, self.state.users)
        lists = blend.shortlister.draw(blend.first_votes(picks), blend.seen(histories))
        return lists, blend.shortlister.measure(picks, lists), picks.rows.counts > 0

    def score(self, log_odds):
        """The task's metrics, if `log_odds(inputs, has_history)` orders the shortlists."""
        k, best = self.task.k, []
        for lists, inputs, has_history in self.blocks:
            scores = np.where(inputs.filled, log_odds(inputs, has_history), -np.inf)
            best.append(np.take_along_axis(lists, np.argsort(-scores)[:, :k], 1))
        items = self.state.schema.decode(ITEM, np.concatenate(best).ravel())
        ranks = np.tile(np.arange(1, k + 1), len(self.users))
        return self.task.score(
            pd.DataFrame({"user": self.users.repeat(k), "item": items, "rank": ranks})
        )

    def without(self, member):
        """The score of constant weights that are learned again without this member's inputs."""

        def dropped(found):
            kept = np.array([not name.startswith(f"{member}:") for name in found.names])
            names, n_terms = np.array(found.names)[kept].tolist(), int(kept[: found.n_terms].sum())
            return replace(found, names=names, n_terms=n_terms, values=found.values[kept])

        with threads(THREADS):
            examples = list(map(dropped, self.model.examples_))
            weights = learn_weights(examples, 0, np.random.default_rng(0))
        return self.score(lambda inputs, known: weights.log_odds(dropped(inputs), known))


def lambda_rank(examples):
    """LightGBM on the same examples, with its leaves and rounds chosen on a fifth of the users."""
    import lightgbm

    def dataset(lists):
        part = examples.keep(lists)
        return lightgbm.Dataset(part.values.T, part.lists.gains > 0, group=part.lists.lengths)

    validates = np.random.default_rng(0).random(examples.users.max() + 1)[examples.users] < 0.2
    settings = {"objective": "lambdarank", "metric": "ndcg", "eval_at": 20, "learning_rate": 0.1}
    settings |= {"min_data_in_leaf": 200, "feature_fraction": 0.5, "lambda_l2": 10, "max_bin": 63}
    settings |= {"num_threads": 1, "verbose": -1, "seed": 0}
    fits = [
        lightgbm.train(
            settings | {"num_leaves": n_leaves},
            dataset(~validates),
            1000,
            [dataset(validates)],
            callbacks=[lightgbm.early_stopping(25, verbose=False)],
        )
        for n_leaves in (8, 32)
    ]
    best = max(fits, key=lambda fit: fit.best_score["valid_0"]["ndcg@20"])
    return lambda inputs, _: best.predict(inputs.values.reshape(len(inputs.names), -1).T).reshape(
        inputs.filled.shape
    )


def weights(options):
    """The best member alone, and three ways to order the same shortlists from the same inputs"""
    for name in options.data or BLENDED:
        found = Shortlists(name, options)
        blend = found.model.fitted_blend()
        members = zip(blend.shortlister.names, found.model.members_, strict=True)
        alone = {member: found.task.score(found.task.lists(model)) for member, model in members}
        best = max(alone, key=lambda member: alone[member]["ndcg"])
        rows = {f"{best} alone": alone[best]}
        rows["constant"] = found.score(replace(blend.weights, stages=None).log_odds)
        rows["induced"] = found.score(blend.weights.log_odds)
        if common.available("lightgbm", options):
            # LambdaRank cannot undo the sampling of items, so it gets the whole shortlists.
            with patch("stagerec.blend.lists.examples.KEPT_ITEMS", 10**6):
                whole = found.task.fit(Recorder(effort=options.effort, max_stages=0, **SETTINGS))
            rows["LambdaRank"] = found.score(lambda_rank(Examples.joined(whole.examples_)))
        yield from ({"data": name, "weights": label, **row} for label, row in rows.items())


def ablation(options):
    """The change in constant weights' results without each member. Shortlists stay as they are"""
    for name in options.data or BLENDED:
        found = Shortlists(name, options)
        whole = found.without(None)
        for member in found.model.fitted_blend().shortlister.names:
            changes = {k: value - whole[k] for k, value in found.without(member).items()}
            yield {"data": name, "without": member, **changes}


def signals(options):
    """What kinds of event and counts add"""
    tmall, lastfm = TASKS["tmall"](options.validation), TASKS["lastfm-2k"](options.validation)
    events, alike = tmall.train, {"repeats": False}
    bought = replace(
        tmall, train=events[events["event"] == "buy"].drop(columns="event"), settings=alike
    )
    for label, task in {
        "tmall with kinds": tmall,
        "tmall, all events alike": replace(
            tmall, train=events.drop(columns="event"), settings=alike
        ),
        "tmall, purchases alone": bought,
        "lastfm-2k with counts": lastfm,
        "lastfm-2k without": replace(lastfm, train=lastfm.train.drop(columns="count")),
    }.items():
        # Every variant leaves out all the items that a user has had any event with.
        known = (tmall if label.startswith("tmall") else lastfm).train[["user", "item"]]
        lists = task.fit(ranker(options)).recommend(
            task.test["user"].unique(), task.k, exclude=known
        )
        yield {"data": label, **task.score(lists)}


if __name__ == "__main__":
    common.run(
        __doc__,
        [accuracy, signals, weights, ablation],
        data={"nargs": "+", "choices": list(TASKS)},
        effort={"choices": list(EFFORTS), "default": "default"},
        validation={"action": "store_true", "help": "score on a hold-out of the training part"},
        no_peers={"action": "store_true"},
    )
