"""What `compare` returns."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path

import pandas as pd

from ...serving.recommender import Recommender
from ...serving.titles import TitlesLike
from . import report
from .groups import ALL
from .samples import Samples
from .wording import headlines, ranked, verdict

N_SAMPLED_MODELS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of `compare`. It prints as its verdict and its main table.

    Attributes
    ----------
    table : data frame
        A row for each model, group and metric: its value, the 95% interval (low, high), and the
        number of users behind it. The gap is the value less that of the leader, the model with the
        best overall RMSE or NDCG; gap_low and gap_high are its paired interval.
    per_user : data frame
        Each model's metrics for each user in each fold.
    seconds : data frame
        Each model's mean time to fit, predict and recommend.
    models : dict
        The models, as fitted in the last fold.
    method : list of str
        What was measured, and anything amiss with another library's lists.
    """

    table: pd.DataFrame
    per_user: pd.DataFrame
    seconds: pd.DataFrame
    models: dict[str, Recommender]
    method: list[str]
    n: int
    samples: Samples

    @property
    def verdict(self) -> str:
        """Which model is best, and whether the test can tell."""
        found = [verdict(self.table, metric, self.n) for metric in headlines(self.table)]
        return "\n".join(" ".join(sentences) for sentences in found)

    def summary(self, group: str = ALL) -> pd.DataFrame:
        """The values of one group, with a row for each model and a column for each metric.

        The groups are "all", "warm users", "cold users", "head items", "tail items" and "cold
        items", and bands of training picks such as "users with 10-29".
        """
        rows = self.table[self.table["group"] == group]
        if rows.empty:
            known = self.table["group"].unique().tolist()
            raise ValueError(f"no test row is in a group {group!r}; there are {known}")
        order = [x for metric in headlines(rows) for x in ranked(rows, metric, group)["model"]]
        wide = rows.pivot(index="model", columns="metric", values="value")
        wide = wide.reindex(index=list(dict.fromkeys(order)), columns=rows["metric"].unique())
        return wide.rename_axis(columns=None)

    def save_report(
        self, path: str | PathLike[str], *, titles: TitlesLike | None = None, n_samples: int = 3
    ) -> None:
        """Write one self-contained HTML page.

        Parameters
        ----------
        path : str or path
        titles : dict, series or data frame indexed by item, optional
            Names for the items in the sample lists. By default they come from the item features.
        n_samples : int, default 3
            The users whose ids, histories and lists are shown.
        """
        if not isinstance(n_samples, Integral) or n_samples < 0:
            raise ValueError(f"n_samples must be a whole number of at least 0, got {n_samples!r}")
        leaders = ranked(self.table, "ndcg")["model"].tolist()[:N_SAMPLED_MODELS]
        samples = self.samples.draw(n_samples, leaders, titles)
        page = report.page(self.table, self.method, self.n, self.seconds, self.models, samples)
        Path(path).expanduser().write_text(page, "utf-8", errors="replace")

    def __repr__(self) -> str:
        values = self.summary().reset_index()
        table = values.to_string(index=False, na_rep="", float_format="{:.4f}".format)
        return "\n\n".join([self.verdict, table, "\n".join(self.method)])

    def _repr_html_(self) -> str:
        return report.fragment(self.table, self.method, self.n)
