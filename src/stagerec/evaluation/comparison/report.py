"""A comparison as HTML. Jinja escapes every name, id and title."""

from dataclasses import dataclass
from functools import cache
from importlib import resources

import jinja2
import pandas as pd

from ...serving.recommender import Recommender
from . import charts
from .groups import ALL, MAIN_GROUPS
from .samples import Sample
from .tally import LEVEL, N_RESAMPLES, headline
from .wording import headlines, label, number, ranked, verdict

N_LINES = 6  # in a chart; the style sheet has colours for two charts of different models


@dataclass(frozen=True)
class Section:
    """The results on ratings, or on lists."""

    title: str
    metric: str
    verdict: tuple[str, str]
    models: list[str]  # best first
    metrics: list[str]
    groups: dict[str, int]  # with their users
    charts: list[charts.Chart]


def page(
    table: pd.DataFrame,
    method: list[str],
    n: int,
    seconds: pd.DataFrame,
    models: dict[str, Recommender],
    samples: list[Sample],
) -> str:
    accounts = {name: x.describe() for name, x in models.items() if hasattr(x, "describe")}
    more = {"seconds": seconds, "accounts": accounts, "samples": samples}
    return _templates().get_template("page.html").render(_contents(table, method, n) | more)


def fragment(table: pd.DataFrame, method: list[str], n: int) -> str:
    """The verdict and the main tables, for a notebook."""
    return _templates().get_template("fragment.html").render(_contents(table, method, n))


def _contents(table: pd.DataFrame, method: list[str], n: int) -> dict[str, object]:
    cells = {(x["model"], x["group"], x["metric"]): x for x in table.to_dict("records")}
    sections = [_section(table, metric, n) for metric in headlines(table)]
    drawn = dict.fromkeys(model for section in sections for model in section.models[:N_LINES])
    colours = {model: f"colour{k}" for k, model in enumerate(drawn, 1)}
    return {"cells": cells, "sections": sections, "method": method, "colours": colours}


def _section(table: pd.DataFrame, metric: str, n: int) -> Section:
    models = ranked(table, metric)["model"].tolist()
    metrics = [x for x in table[table["group"] == ALL]["metric"].unique() if headline(x) == metric]
    users = table[table["metric"] == metric].groupby("group")["users"].first()
    groups = {group: int(users[group]) for group in MAIN_GROUPS[1:] if group in users}
    drawn = [charts.chart(table, metric, side, models[:N_LINES]) for side in ("user", "item")]
    title = "Predicted ratings" if metric == "rmse" else f"Lists of {n}"
    found = verdict(table, metric, n)
    return Section(title, metric, found, models, metrics, groups, list(filter(None, drawn)))


@cache
def _templates() -> jinja2.Environment:
    folder = resources.files(__package__) / "templates"
    environment = jinja2.Environment(
        # PackageLoader needs a real folder, which an editable install does not have.
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "label": label, "count": "{:,}".format}
    environment.globals |= {"frame": charts, "level": f"{LEVEL:.0%}", "n_resamples": N_RESAMPLES}
    return environment
