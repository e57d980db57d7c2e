"""Metrics summed user by user, and their paired bootstrap intervals."""

from collections import defaultdict

import numpy as np
import pandas as pd

from ...core.arrays import Codes, Doubles, Mask
from ...core.inputs.ids import IdIndex
from ...core.runtime.blas import single_threaded_blas
from ..list_metrics import LIST_METRICS
from .groups import ALL, GROUPS

ERRORS = ("rmse", "mae")  # the metrics of which less is better
LEVEL = 0.95
N_RESAMPLES = 1000
LEAST_USERS = 10  # fewer get no interval, since resampling them understates it
MOST_BUCKETS = 4000  # more users are resampled in random buckets, which keeps the variance
COLUMNS = ["model", "group", "metric", "value", "low", "high", "users"]
GAP_COLUMNS = ["leader", "gap", "gap_low", "gap_high"]


def headline(metric: str) -> str:
    """The metric that decides who leads among those that have this one."""
    return "rmse" if metric in ERRORS else "ndcg"


class Tally:
    """Each metric is a ratio of two sums over users, so users can be resampled cheaply.

    A user who is tested in several folds is resampled with all of them.
    """

    def __init__(self, users: IdIndex, seed: int) -> None:
        self.users, self.rng = users, np.random.default_rng(seed)
        self.n_buckets = min(len(users), MOST_BUCKETS)
        self.buckets = self.rng.permutation(len(users)) % self.n_buckets
        self.sums: dict[tuple[str, str], dict[str, Doubles]] = defaultdict(dict)
        self.counted: dict[tuple[str, str], Mask] = {}
        self.coverages: dict[tuple[str, str], list[float]] = defaultdict(list)

    def add(
        self, model: str, group: str, metric: str, users: Codes, values: Doubles, weights: Doubles
    ) -> None:
        """Add these users' values, but for NaN. For "rmse" they are mean squared errors."""
        kept = ~np.isnan(values)
        buckets, weights = self.buckets[users[kept]], weights[kept]
        sums = [np.bincount(buckets, x, self.n_buckets) for x in (values[kept] * weights, weights)]
        by_model = self.sums[group, metric]
        by_model[model] = np.array(sums, np.float64) + by_model.get(model, 0.0)
        counted = self.counted.setdefault((group, metric), np.zeros(len(self.users), bool))
        counted[users[kept]] = True

    @single_threaded_blas()
    def table(self) -> pd.DataFrame:
        """A row for each model, group and metric. All of them share the same resamples."""
        even = np.full(self.n_buckets, 1 / self.n_buckets)
        draws = np.ones((1 + N_RESAMPLES, self.n_buckets))  # the users as they are come first
        draws[1:] = self.rng.multinomial(self.n_buckets, even, N_RESAMPLES)
        parts = []
        for group in GROUPS:
            for metric in (*ERRORS, *LIST_METRICS):
                if metric == "coverage":
                    parts += self._coverage_rows(group)
                elif (group, metric) in self.sums:
                    parts += self._rows(group, metric, draws)
        return pd.DataFrame(parts, columns=COLUMNS + GAP_COLUMNS).dropna(
            subset="value", ignore_index=True
        )

    def leader(self, metric: str) -> str:
        totals = {k: x[0].sum() / x[1].sum() for k, x in self.sums[ALL, headline(metric)].items()}
        return (min if metric in ERRORS else max)(totals, key=totals.__getitem__)

    def _rows(self, group: str, metric: str, draws: Doubles) -> list[list[object]]:
        by_model, leader = self.sums[group, metric], self.leader(metric)
        sums = np.array(list(by_model.values()))  # models x 2 x buckets
        totals = (sums.reshape(-1, self.n_buckets) @ draws.T).reshape(len(sums), 2, -1)
        values = totals[:, 0] / np.where(totals[:, 1] > 0, totals[:, 1], np.nan)
        values = np.sqrt(values) if metric == "rmse" else values
        gaps = values - values[list(by_model).index(leader)]
        n_users = int(self.counted[group, metric].sum())
        rows: list[list[object]] = []
        for model, own, gap in zip(by_model, values, gaps, strict=True):
            value, difference = _estimate(own, n_users), _estimate(gap, n_users)
            rows.append([model, group, metric, *value, n_users, leader, *difference])
        return rows

    def _coverage_rows(self, group: str) -> list[list[object]]:
        """No interval, since a resample has fewer distinct users and so covers less."""
        folds = {model: x for (model, name), x in self.coverages.items() if name == group}
        if not folds:
            return []
        leader, n_users = self.leader("coverage"), int(self.counted[group, "ndcg"].sum())
        rows: list[list[object]] = []
        for model, shares in folds.items():
            value = np.mean(shares)
            gap = [leader, value - np.mean(folds[leader]), np.nan, np.nan]
            rows.append([model, group, "coverage", value, np.nan, np.nan, n_users, *gap])
        return rows


def _estimate(values: Doubles, n_users: int) -> list[float]:
    """The first value, and the percentile interval of the others."""
    resampled = values[1:][~np.isnan(values[1:])]
    if n_users < LEAST_USERS or not len(resampled):
        return [values[0], np.nan, np.nan]
    return [values[0], *np.quantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])]
