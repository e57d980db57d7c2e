"""Generated inputs of one shape, each made on first use."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import stagerec as sr

SETTINGS = {"random_state": 0, "n_jobs": 2}
N_ASKED = 200  # the users or items of a batch request
VISITOR = "a visitor"


@dataclass(eq=False)
class Workload:
    """Files and fitted models are kept in `folder`, where other processes find them again."""

    n_users: int
    n_items: int
    n_events: int
    text_ids: bool = False
    cheap_models: bool = False  # for timing what surrounds a model
    folder: Path = Path()

    @property
    def shape(self):
        return self.n_users, self.n_items, self.n_events

    def named(self, ids, side):
        """Text ids are scrambled, so that their order says nothing of the rows'."""
        if not self.text_ids:
            return ids
        numbers = range(max(self.n_users, self.n_items))
        return pd.Index([f"{side[0]}{k * 2654435761 % 2**32:08x}" for k in numbers]).take(ids)

    def as_exported(self, events):
        """A frame in order of time, as a database would give it."""
        frame = events.to_frame().sort_values("timestamp", kind="stable", ignore_index=True)
        ids = {side: self.named(frame[side], side) for side in ("user", "item")}
        return frame.astype({"timestamp": int}).assign(**ids)

    def kept(self, name, write):
        """The path of a file, which `write` makes if it is not there yet."""
        path = self.folder / "-".join(map(str, [*self.shape, name]))
        if not path.exists():
            write(path)
        return path

    def stored_frame(self, name, make):
        return pd.read_parquet(self.kept(name, lambda path: make().to_parquet(path)))

    @cached_property
    def rating_frame(self):
        def make():
            return self.as_exported(sr.datasets.make_ratings(*self.shape)).astype({"rating": int})

        return self.stored_frame("ratings.parquet", make)

    @cached_property
    def event_frame(self):
        def make():
            log = sr.datasets.make_interactions(*self.shape, repeats=0.05, kinds=True)
            return self.as_exported(log)

        return self.stored_frame("events.parquet", make)

    @cached_property
    def ratings(self):
        return sr.Ratings.from_frame(self.rating_frame)

    @cached_property
    def events(self):
        return sr.Interactions.from_frame(self.event_frame)

    @cached_property
    def rating_split(self):
        return sr.random_split(self.ratings)

    @cached_property
    def event_split(self):
        return sr.last_split(self.events)

    @cached_property
    def matrix(self):
        ratings = self.ratings
        return sparse.csr_array((ratings.values, (ratings.user_codes, ratings.item_codes)))

    @cached_property
    def features(self):
        """(user_features, item_features)"""
        users, items = sr.datasets.make_features(self.n_users, self.n_items)
        words = np.random.default_rng(0).zipf(1.3, (self.n_items, 4)) % 5000
        items["title"] = [" ".join(f"word{k}" for k in row) for row in words.tolist()]
        return tuple(
            table.set_axis(self.named(table.index, side)).rename_axis(side)
            for side, table in (("user", users), ("item", items))
        )

    @cached_property
    def embeddings(self):
        """A column of 768-number lists, for up to 10,000 items."""
        ids = self.events.items.labels[:10_000]
        vectors = np.random.default_rng(0).standard_normal((len(ids), 768))
        return pd.DataFrame({"embedding": vectors.tolist()}, pd.Index(ids, name="item"))

    def file(self, name):
        """The path of one of `WRITERS`' files."""
        return self.kept(name, lambda path: WRITERS[name](self, path))

    def new_ranker(self):
        if self.cheap_models:
            return sr.ImplicitALS(rank=16, n_sweeps=1, **SETTINGS)
        return sr.StagewiseRanker(**SETTINGS)

    def new_blend(self):
        if self.cheap_models:
            members = [sr.BiasBaseline(), sr.ItemAverage()]
            return sr.StagewiseBlend(members, lists=False, effort="fast", **SETTINGS)
        return sr.StagewiseBlend(**SETTINGS)

    @cached_property
    def ranker(self):
        return sr.load(self.file("ranker.stagerec"))

    @cached_property
    def blend(self):
        return sr.load(self.file("blend.stagerec"))

    @cached_property
    def server(self):
        return sr.load(self.file("serving.stagerec"))

    @cached_property
    def users(self):
        """Some users whom the ranker knows."""
        return self.event_split[0].users.labels[:N_ASKED]

    @cached_property
    def items(self):
        return self.event_split[0].items.labels[:N_ASKED]

    @cached_property
    def visit(self):
        """One new user's 30 events."""
        return self.event_frame.tail(30).assign(user=VISITOR if self.text_ids else -1)

    @cached_property
    def rated_visit(self):
        latest = self.rating_frame.drop_duplicates("item").tail(30)
        return latest.assign(user=VISITOR if self.text_ids else -1)


def with_dates(frame):
    return frame.assign(timestamp=pd.to_datetime(frame["timestamp"], unit="s"))


def write_csv(frame, path, **options):
    frame.to_csv(path, index=False, **options)


WRITERS = {
    "ratings.csv": lambda w, path: write_csv(w.rating_frame, path),
    "ratings.parquet": lambda w, path: w.rating_frame,
    "events.csv": lambda w, path: write_csv(w.event_frame, path),
    "dated.csv": lambda w, path: write_csv(with_dates(w.event_frame), path),
    "events.jsonl": lambda w, path: w.event_frame.to_json(path, orient="records", lines=True),
    "pairs.csv": lambda w, path: write_csv(w.rating_split[1].to_frame()[["user", "item"]], path),
    "visit.csv": lambda w, path: write_csv(w.visit, path),
    "users.txt": lambda w, path: write_csv(pd.Series(w.users), path, header=False),
    "items.csv": lambda w, path: w.features[1].to_csv(path),
    "ranker.stagerec": lambda w, path: w.new_ranker().fit(w.event_split[0]).save(path),
    "blend.stagerec": lambda w, path: w.new_blend().fit(w.rating_split[0]).save(path),
    "serving.stagerec": lambda w, path: w.ranker.export(path),
}
