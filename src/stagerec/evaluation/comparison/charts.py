"""Where the marks of the report's line charts go. The template draws them as SVG."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.arrays import Doubles
from .groups import BANDS, band_group
from .tally import LEAST_USERS

WIDTH, HEIGHT = 520, 280
LEFT, RIGHT, TOP, BOTTOM = 52, 510, 10, 232  # of the plotting area


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    y_low: float
    y_high: float
    band: str
    value: float


@dataclass(frozen=True)
class Chart:
    side: str
    bands: list[tuple[float, str, int]]  # the place, the name and the users of each
    ticks: list[tuple[float, str]]
    lines: dict[str, list[Point]]


def chart(table: pd.DataFrame, metric: str, side: str, models: list[str]) -> Chart | None:
    """A metric by the training picks of the user or the item; None for under two bands."""
    rows = table[(table["metric"] == metric) & (table["users"] >= LEAST_USERS)]
    rows = rows[rows["model"].isin(models)]
    rows = rows.assign(band=rows["group"].map({band_group(side, x): x for x in BANDS})).dropna(
        subset="band"
    )
    users = rows.groupby("band", sort=False)["users"].first()
    if len(users) < 2:
        return None
    shown = [rows["value"], *(rows[rows["model"] == models[0]][end] for end in ("low", "high"))]
    values = pd.concat(shown)
    ticks = _round_ticks(values.min() if metric == "rmse" else 0, values.max())
    step = (RIGHT - LEFT) / len(users)
    xs = {band: round(LEFT + step * (k + 0.5), 1) for k, band in enumerate(users.index)}

    def y(value: float) -> float:
        return round(float(np.interp(value, ticks[[0, -1]], [BOTTOM, TOP])), 1)

    lines = {
        model: [
            Point(xs[x["band"]], y(x["value"]), y(x["low"]), y(x["high"]), x["band"], x["value"])
            for x in rows[rows["model"] == model].to_dict("records")
        ]
        for model in models
    }
    bands = [(x, band, int(users[band])) for band, x in xs.items()]
    return Chart(side, bands, [(y(tick), f"{tick:.6g}") for tick in ticks], lines)


def _round_ticks(low: float, high: float) -> Doubles:
    """About five steps of 1, 2 or 5 times a power of ten that span a range."""
    rough = (high - low or 1) / 5
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[np.argmax(steps >= rough)]
    first = np.floor(low / step)
    return np.asarray(step * np.arange(first, max(np.ceil(high / step), first + 1) + 1))
