"""The command that needs no files. Its docstring is its help."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import stagerec as sr

from . import options, output
from .evaluate import by_model, list_scores
from .fitting import size
from .options import Run


def demo(parser: ArgumentParser) -> Run:
    """See both blends at work, on generated ratings and on a generated log; needs no files."""
    options.add_jobs_option(parser)

    def run(args: Namespace) -> None:
        _show_ratings(args.jobs)
        _show_lists(args.jobs)
        print("\nNow try your own ratings or log: stagerec compare FILE")

    return run


def _show_ratings(n_jobs: int) -> None:
    ratings = sr.datasets.make_ratings()
    print(f"These ratings are generated, not real: {size(ratings)}.", flush=True)
    train, test = sr.random_split(ratings)
    model = sr.StagewiseBlend(random_state=0, n_jobs=n_jobs).fit(train)
    user = train.users.labels[0]
    best = model.recommend(user, n=5)
    item = best["item"].iloc[0]
    parts = model.explain(user, item)[["member", "prediction", "weight", "contribution"]]
    for title, frame in {
        f"Error on {len(test):,} held-out ratings": by_model(sr.evaluate(model, test)),
        f"The best items for user {user}": best,
        f"How that user's rating of item {item} is predicted": parts,
    }.items():
        print(f"\n{title}:")
        output.write(frame, "table")


def _show_lists(n_jobs: int) -> None:
    events = sr.datasets.make_interactions()
    print(f"\nThis log has no ratings, and is generated too: {size(events)}.", flush=True)
    train, test = sr.last_split(events)
    ranker = sr.StagewiseRanker(random_state=0, n_jobs=n_jobs).fit(train)
    print("\nHow well the top 10 find each user's held-out last pick:")
    output.write(list_scores(ranker, test, 10), "table")
    user = train.users.labels[0]
    print(f"\nWhat user {user} may pick next:")
    output.write(ranker.recommend(user, n=5, reasons=2), "table")
