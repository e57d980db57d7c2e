"""Every public call, by name. An entry takes a `Workload` and returns the work to measure."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd

import stagerec as sr

from .workloads import SETTINGS, WRITERS

RATING_SPLITS = ["random_split", "time_split", "cold_user_split", "cold_item_split"]
LOG_SPLITS = ["per_user_split", "last_split"]


def listed(function, *arguments):
    return lambda: list(function(*arguments))


DATA = {
    "make_ratings": lambda w: partial(sr.datasets.make_ratings, *w.shape),
    "make_interactions": lambda w: partial(sr.datasets.make_interactions, *w.shape),
    "make_features": lambda w: partial(sr.datasets.make_features, w.n_users, w.n_items),
    "Ratings.from_frame": lambda w: partial(sr.Ratings.from_frame, w.rating_frame),
    "Ratings.from_sparse": lambda w: partial(sr.Ratings.from_sparse, w.matrix),
    "Interactions.from_frame": lambda w: partial(sr.Interactions.from_frame, w.event_frame),
    "to_frame": lambda w: w.events.to_frame,
    "read_ratings": lambda w: partial(sr.read_ratings, w.file("ratings.csv")),
    "read_ratings, Parquet": lambda w: partial(sr.read_ratings, w.file("ratings.parquet")),
    "read_interactions": lambda w: partial(sr.read_interactions, w.file("events.csv")),
    "read_interactions, dates": lambda w: partial(sr.read_interactions, w.file("dated.csv")),
    "read_interactions, JSON": lambda w: partial(sr.read_interactions, w.file("events.jsonl")),
    "read_pairs": lambda w: partial(sr.read_pairs, w.file("pairs.csv")),
    "read_split": lambda w: partial(sr.read_split, w.file("pairs.csv"), w.ratings),
    "read_features": lambda w: partial(sr.read_features, w.file("items.csv")),
    **{x: lambda w, x=x: partial(getattr(sr, x), w.ratings) for x in RATING_SPLITS},
    **{x: lambda w, x=x: partial(getattr(sr, x), w.events) for x in LOG_SPLITS},
    "kfold_splits": lambda w: listed(sr.kfold_splits, w.ratings),
    "rolling_splits": lambda w: listed(sr.rolling_splits, w.events),
    "weak_split": lambda w: partial(sr.weak_split, w.ratings, 10),
    "strong_split": lambda w: partial(sr.strong_split, w.ratings, 10, min_item_ratings=1),
    "subsample_active": lambda w: partial(sr.subsample_active, w.ratings, 50, 50, 0.01),
    "rmse": lambda w: partial(sr.rmse, w.ratings, w.ratings.values[::-1]),
}


def baseline():
    return sr.BiasBaseline(lists=False, **SETTINGS)


def popularity():
    return sr.Popularity(**SETTINGS)


def content():
    return sr.ContentModel(**SETTINGS)


# With the cheapest models, so that the coding of events and features is what counts.
PROTOCOLS = {
    "coding ratings": lambda w: partial(baseline().fit, w.ratings),
    "coding a log": lambda w: partial(popularity().fit, w.events),
    "coding features": lambda w: partial(baseline().fit, w.ratings, *w.features),
    "coding content": lambda w: partial(content().fit, w.events, *w.features),
    "coding embeddings": lambda w: partial(content().fit, w.events, None, w.embeddings),
    "weak_generalization": lambda w: partial(sr.weak_generalization, baseline(), w.ratings, 10, 1),
    "strong_generalization": lambda w: partial(
        sr.strong_generalization, baseline(), w.ratings, 10, 1, min_item_ratings=1
    ),
}


def one_request(model, visit):
    return lambda: model.for_visitors(visit).recommend()


def recommend(workload, **options):
    return partial(workload.ranker.recommend, workload.users, **options)


def own_candidates(workload):
    """100 items for each user."""
    items = np.random.default_rng(0).choice(workload.items, 100 * len(workload.users))
    return pd.DataFrame({"user": np.repeat(workload.users, 100), "item": items})


def tested(workload):
    """The held-out events of the users who are asked about."""
    test = workload.event_split[1]
    return test.take(np.isin(test.user_codes, test.users.lookup(workload.users)))


RANKER = {
    "recommend": recommend,
    "recommend, one user": lambda w: partial(w.ranker.recommend, w.users[:1]),
    "recommend, candidates": lambda w: recommend(w, candidates=w.items),
    "recommend, own candidates": lambda w: recommend(w, candidates=own_candidates(w)),
    "recommend, exclude": lambda w: recommend(w, exclude=w.items),
    "recommend, boosts": lambda w: recommend(w, boosts=dict.fromkeys(w.items, 2)),
    "recommend, diversity": lambda w: recommend(w, diversity=0.5),
    "recommend, categories": lambda w: recommend(
        w, categories=w.features[1]["genres"], max_per_category=3
    ),
    "similar_items": lambda w: partial(w.ranker.similar_items, w.items),
    "similar_users": lambda w: partial(w.ranker.similar_users, w.users),
    "item_vectors": lambda w: w.ranker.item_vectors,
    "user_vectors": lambda w: w.ranker.user_vectors,
    "reasons": lambda w: partial(w.ranker.reasons, w.ranker.recommend(w.users[:10])),
    "for_visitors": lambda w: partial(w.server.for_visitors, w.visit),
    "for_visitors, a dict": lambda w: partial(w.server.for_visitors, {"ann": list(w.items[:30])}),
    "for_visitors and recommend": lambda w: one_request(w.server, w.visit),
    "fold_in": lambda w: partial(w.ranker.fold_in, w.event_split[1]),
    "fold_in, one user": lambda w: partial(w.ranker.fold_in, w.visit),
    "forget, one user": lambda w: partial(w.ranker.forget, users=w.users[:1]),
    "forget, one item": lambda w: partial(w.ranker.forget, items=w.items[:1]),
    "save": lambda w: partial(w.ranker.save, w.folder / "copy.stagerec"),
    "export": lambda w: partial(w.ranker.export, w.folder / "copy.stagerec"),
    "load": lambda w: partial(sr.load, w.file("ranker.stagerec")),
    "load, a serving file": lambda w: partial(sr.load, w.file("serving.stagerec")),
    "top_n_metrics": lambda w: partial(sr.top_n_metrics, w.ranker, tested(w)),
}

ON_TEST_PAIRS = ["predict", "predict_members", "predict_interval", "predict_proba", "explain"]
BLEND = {
    **{x: lambda w, x=x: partial(getattr(w.blend, x), w.rating_split[1]) for x in ON_TEST_PAIRS},
    "predict, one pair": lambda w: partial(w.blend.predict, w.users[0], w.items[0]),
    "describe": lambda w: w.blend.describe,
    "recommend": lambda w: partial(w.blend.recommend, w.users),
    "recommend, by rating": lambda w: partial(w.blend.recommend, w.users, order="rating"),
    "recommend, min_rating": lambda w: partial(w.blend.recommend, w.users, min_rating=3.5),
    "for_visitors and recommend": lambda w: one_request(w.blend, w.rated_visit),
    "fold_in": lambda w: partial(w.blend.fold_in, w.rating_split[1]),
    "fold_in, one user": lambda w: partial(w.blend.fold_in, w.rated_visit),
    "forget, one user": lambda w: partial(w.blend.forget, users=w.users[:1]),
    "save": lambda w: partial(w.blend.save, w.folder / "copy.stagerec"),
    "load": lambda w: partial(sr.load, w.file("blend.stagerec")),
    "evaluate": lambda w: partial(sr.evaluate, w.blend, w.rating_split[1]),
    "ndcg": lambda w: partial(sr.ndcg, w.blend, w.rating_split[1]),
}


def compare(model, data):
    return partial(sr.compare, [model], data, baselines=False, **SETTINGS)


COMPARISONS = {
    "compare, ratings": lambda w: compare(baseline(), w.ratings),
    "compare, a log": lambda w: compare(popularity(), w.events),
    "save_report": lambda w: partial(
        compare(popularity(), w.events)().save_report, w.folder / "report.html"
    ),
}


def arguments(line, workload):
    """A word that names one of the workload's files stands for its path."""
    return [str(workload.file(x).resolve()) if x in WRITERS else x for x in line.split()]


def command(line, workload):
    """The command in a new process."""
    words = [sys.executable, "-m", "stagerec", *arguments(line, workload)]
    return partial(subprocess.run, words, check=True, capture_output=True, cwd=workload.folder)


LINES = {
    "--help": "--help",
    "info": "info ranker.stagerec",
    "fit, ratings": "fit ratings.csv -o copy.stagerec --model BiasBaseline --param lists=False",
    "fit, a log": "fit events.csv -o copy.stagerec --model Popularity",
    "evaluate": "evaluate ratings.csv --model BiasBaseline --param lists=False",
    "compare": "compare events.csv --model Popularity",
    "predict": "predict blend.stagerec pairs.csv",
    "explain": "explain blend.stagerec pairs.csv",
    "recommend": "recommend ranker.stagerec --user users.txt --titles items.csv",
    "recommend, a visitor": "recommend serving.stagerec --events visit.csv --reasons 2",
    "update": "update ranker.stagerec visit.csv -o copy.stagerec",
    "export": "export ranker.stagerec -o copy.stagerec",
}
COMMANDS = {name: partial(command, line) for name, line in LINES.items()}
