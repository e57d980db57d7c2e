"""One fold of a comparison: fit each entrant, and tally how it does."""

import logging
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ...core.arrays import Codes, Doubles
from ...core.inputs.interactions import as_interactions
from ...core.inputs.ratings import Ratings, as_ratings
from ...core.parsing.unrated import MIN_ROWS
from ...core.rows import USER
from ...core.schema import Features
from ...members.ranking.base import left_out
from ...members.rating.base import Model
from ...serving.recommender import Recommender
from ..data import Data
from ..list_metrics import Listed
from ..relevance import Relevant, find_relevant
from ..training import Repeats, Training, among, rows_among
from .entrants import Entrant, for_task, has_ratings
from .groups import ALL, USER_GROUPS, groups_of
from .outside import predictions_for, read_results
from .tally import Tally


@dataclass(frozen=True)
class Settings:
    """The parameters of `compare` that every fold shares."""

    n: int
    threshold: float | None
    repeats: Repeats
    kind: Hashable | None
    user_features: Features | None
    item_features: Features | None
    seed: int
    n_jobs: int | None


@dataclass
class Outcome:
    """How one entrant did in one fold, besides what went into the tally."""

    model: Recommender | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    by_user: list[pd.DataFrame] = field(default_factory=list)
    listed: Listed | None = None
    notes: list[str] = field(default_factory=list)


class Trial:
    def __init__(self, train: Data, test: Data, settings: Settings, tally: Tally) -> None:
        self.train, self.test, self.settings, self.tally = train, test, settings, tally
        self.training = Training.of_data(train)
        self.repeats = self.training.repeat_rule(test, settings.repeats)
        self.training.check_test(test, self.repeats != "none")
        self.is_next = self.training.precedes(test)
        self.is_rated = has_ratings(train) and as_interactions(test).ratings is not None
        # A test of new items alone asks which of them to show, and not whether to show any.
        self.only_new_items = bool((self.training.schema.items.lookup(test.items.labels) < 0).all())

    @cached_property
    def relevant(self) -> Relevant:
        given = self.settings
        return find_relevant(self.training, self.test, given.threshold, given.repeats, given.kind)

    @cached_property
    def ratings(self) -> Ratings:
        return as_ratings(self.test)

    def run(self, name: str, entrant: Entrant) -> Outcome:
        outcome = Outcome()
        if isinstance(entrant, Recommender):
            self._run_model(name, entrant, outcome)
            return outcome
        if callable(entrant):
            with _clock(outcome, "fit"):
                entrant = entrant(self.train)
        try:
            self._take_results(name, read_results(entrant), outcome)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        return outcome

    def _run_model(self, name: str, model: Recommender, outcome: Outcome) -> None:
        given = self.settings
        makes_lists = model.parameters().get("lists", True)
        # Found first, so that a test without relevant items is refused before a long fit.
        users = self.relevant.pairs.users.labels if makes_lists else None
        if not (makes_lists or self.is_rated):
            raise ValueError(f"{name} makes no lists, and these data have no ratings to predict")
        model = for_task(model, self.is_next, self.repeats, given.kind, given.seed, given.n_jobs)
        logging.getLogger("stagerec").info("fitting %s to %s", name, repr(self.train).strip("<>"))
        with _clock(outcome, "fit"):
            model.fit(
                self.train, user_features=given.user_features, item_features=given.item_features
            )
            model.state_with_lists()  # which a lone rating model would learn in `recommend`
        outcome.model = model
        if isinstance(model, Model) and self.is_rated:
            with _clock(outcome, "predict"):
                predictions = model.predict(self.ratings)
            self._add_errors(name, predictions, outcome)
        if users is not None:
            with _clock(outcome, "recommend"):
                candidates = self.test.items.labels if self.only_new_items else None
                lists = model.recommend(users, given.n, candidates=candidates)
            self._add_lists(name, Listed(lists, given.n, self.relevant, self.training), outcome)

    def _take_results(self, name: str, results: pd.DataFrame, outcome: Outcome) -> None:
        if "prediction" in results:
            self._add_errors(name, predictions_for(self.ratings, results), outcome)
            return
        n, relevant, log = self.settings.n, self.relevant, self.training.log
        listed = Listed(results, n, relevant, self.training)
        if not (listed.items.any() or listed.is_hit.any()):
            raise ValueError("no list joins a tested user to a known item; do the ids match?")
        if _are_all_tested(results, self.test):
            if "score" in results:
                raise ValueError(
                    "only test pairs have a score, which would flatter any list; if these are "
                    "predicted ratings, name the column prediction"
                )
            outcome.notes.append(f"{name}: every listed item is a test pair. Did it see the test?")
        n_users = relevant.pairs.n_users
        lengths = np.bincount(listed.users, minlength=n_users)
        users = self.training.schema.encode(USER, listed.frame["user"]).astype(np.int64)
        had = among(users * log.n_columns + listed.items, left_out(log, self.repeats))
        for count, text in [
            ((lengths == 0).sum(), f"of the {n_users:,} users have no list, and score 0"),
            (((lengths > 0) & (lengths < n)).sum(), f"lists are shorter than {n}"),
            (had.sum(), "listed items are ones that the user already had, and count as misses"),
        ]:
            if count:
                outcome.notes.append(f"{name}: {count:,} {text}.")
        self._add_lists(name, listed, outcome)

    def _add_errors(self, name: str, predictions: Doubles, outcome: Outcome) -> None:
        test = self.ratings
        errors, users = predictions - test.values, self.tally.users.lookup(test.users.labels)
        for group, rows in groups_of(self.training, *self.training.codes(test)).items():
            codes = test.user_codes[rows]
            counts = np.bincount(codes, minlength=test.n_users).astype(np.float64)
            means = {
                metric: np.bincount(codes, losses, test.n_users) / np.where(counts, counts, np.nan)
                for metric, losses in (("rmse", errors[rows] ** 2), ("mae", abs(errors[rows])))
            }
            for metric, values in means.items():
                self.tally.add(name, group, metric, users, values, counts)
            if group == ALL:
                outcome.by_user.append(pd.DataFrame(means | {"rmse": means["rmse"] ** 0.5}, users))

    def _add_lists(self, name: str, listed: Listed, outcome: Outcome) -> None:
        relevant, outcome.listed = self.relevant, listed
        users: Codes = self.tally.users.lookup(relevant.pairs.users.labels)
        variety = {"novelty": listed.novelty(), "diversity": listed.diversity()}
        for group, pairs in groups_of(self.training, relevant.users, relevant.items).items():
            metrics = listed.accuracy(pairs)
            if group in USER_GROUPS:
                belongs = ~np.isnan(metrics["ndcg"])
                metrics |= {k: np.where(belongs, values, np.nan) for k, values in variety.items()}
                self.tally.coverages[name, group].append(listed.coverage(belongs))
            for metric, values in metrics.items():
                self.tally.add(name, group, metric, users, values, np.ones(len(users)))
            if group == ALL:
                outcome.by_user.append(pd.DataFrame(metrics, users))


def _are_all_tested(results: pd.DataFrame, test: Data) -> bool:
    given = [test.users.lookup(results["user"]), test.items.lookup(results["item"])]
    return len(results) >= MIN_ROWS and bool(
        rows_among(given, [test.user_codes, test.item_codes]).all()
    )


@contextmanager
def _clock(outcome: Outcome, work: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    outcome.seconds[work] = time.perf_counter() - start
