"""The paper's three figures, for any data and model. Each function returns a matplotlib figure."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..blend.base import Blend
from ..core.arrays import Array, Floats
from ..core.checks import check_counts
from ..core.contract import Pairs
from ..core.inputs.ratings import RatingsLike, as_ratings
from ..core.rows import ITEM, SIDE_NAMES, USER, opposite
from ..core.runtime.threads import threads
from ..members.rating.base import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NEEDS_MATPLOTLIB = "plots need matplotlib: pip install matplotlib"
MAX_SHOWN, N_PARTNERS = 2000, 50  # users or items on an axis, and pairs averaged for each
MARKERS = "osv^Dx"
BLENDS = ("SINGLE", "CONST", "FWLS", "STAGE", "FEAT", "StagewiseBlend")
SWEEP_LABELS = {"users": "User count", "items": "Item count", "density": "Density"}


def plot_error_by_count(
    models: Mapping[str, Model] | Sequence[Model],
    test: RatingsLike,
    side: str = "item",
    n_bins: int = 12,
) -> "Figure":
    """Figure 1: mean absolute error against the number of training ratings of the item or user.

    Parameters
    ----------
    models : list of fitted models, or a dict of them by label
    test : Ratings or data frame
    side : {"item", "user"}
    n_bins : int, default 12
        Bins are of equal width in the logarithm of the count.
    """
    if side not in SIDE_NAMES:
        raise ValueError(f"side must be 'item' or 'user', not {side!r}")
    check_counts(n_bins=n_bins)
    if isinstance(models, Mapping):
        labelled = list(models.items())
    else:
        labelled = [(type(model).__name__, model) for model in np.ravel(np.array(models, object))]
    if not labelled or not all(isinstance(model, Model) for _, model in labelled):
        raise ValueError("models must be a list, or a dict, of fitted stagerec models")
    frame, index = as_ratings(test).to_frame(), SIDE_NAMES.index(side)
    figure, ((axes,),) = _grid(1, 1, (6.4, 4))
    for label, model in labelled:
        counts = model.fitted_state().rating_counts(index, frame[side])
        errors = (frame["rating"] - model.predict(frame)).abs()
        bins = pd.cut(np.log1p(counts), n_bins, labels=False)
        means = pd.DataFrame({"count": counts, "error": errors}).groupby(bins).mean()
        axes.plot(means["count"], means["error"], marker="o", label=label)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel=f"Training ratings of the {side}", ylabel="Mean absolute error", xlim=(0, None))
    axes.legend()
    return figure


def plot_sweeps(sweeps: pd.DataFrame, methods: Sequence[str] | None = None) -> "Figure":
    """Figure 2: RMSE against the user count, the item count and the density.

    Parameters
    ----------
    sweeps : data frame
        Columns method, rmse, varied, users, items and density, as in the study's sweeps.csv.
        With std and n_splits too, each point gets a bar of one standard error.
    methods : list of str, optional
        By default the five combiners, and StagewiseBlend if it is there.
    """
    if missing := {"method", "rmse", "varied", *SWEEP_LABELS} - set(sweeps.columns):
        raise ValueError(f"sweeps lacks the columns {', '.join(sorted(missing))}")
    known = list(sweeps["method"].unique())
    if methods is None:
        methods = [name for name in known if name in BLENDS] or known
    _check_names(methods, known, "methods")
    figure, (panels,) = _grid(1, 3, (11, 3.6))
    for axes, (varied, label) in zip(panels, SWEEP_LABELS.items(), strict=True):
        for place, method in enumerate(methods):
            rows = sweeps[(sweeps["varied"] == varied) & (sweeps["method"] == method)]
            rows = rows.sort_values(varied)
            style = {"marker": MARKERS[place % len(MARKERS)], "ms": 4, "color": f"C{place}"}
            axes.plot(rows[varied], rows["rmse"], label=method, **style)
            if {"std", "n_splits"} <= set(rows.columns):
                error = rows["std"] / np.sqrt(rows["n_splits"])
                ends = rows["rmse"] - error, rows["rmse"] + error
                axes.vlines(rows[varied], *ends, color=style["color"], lw=1, alpha=0.6)
        axes.set(xlabel=label, xticks=rows[varied])
    panels[0].set_ylabel("RMSE")
    panels[-1].xaxis.set_major_formatter("{x:.1%}")
    panels[-1].legend()
    return figure


def plot_weights(
    blend: Blend, members: Sequence[str] | None = None, labels: Mapping[str, str] | None = None
) -> "Figure":
    """Figure 3: members' average weights for each item (top) and each user (bottom).

    Each column is sorted by one member's weight. An average is over 50 random users or items, and
    at most 2000 items and 2000 users are shown.

    Parameters
    ----------
    blend : a fitted blend
    members : list of str, optional
        Names from `blend.member_names_`. By default the three whose weights vary most.
    labels : dict, optional
        What to call some members instead.
    """
    if not isinstance(blend, Blend):
        raise ValueError(f"only a blend has weights to plot, and {type(blend).__name__} is not one")
    weights = {
        side: pd.DataFrame(_average_weights(blend, side), columns=blend.member_names_)
        for side in (ITEM, USER)
    }
    if members is None:
        members = list((weights[ITEM].var(ddof=0) + weights[USER].var(ddof=0)).nlargest(3).index)
    _check_names(members, blend.member_names_, "members")
    shown = {name: (labels or {}).get(name, name) for name in members}
    figure, grid = _grid(2, len(members), (3.7 * len(members), 6))
    for panels, (side, table) in zip(grid, weights.items(), strict=True):
        for axes, leader in zip(panels, members, strict=True):
            ordered = table.sort_values(leader, ascending=False, kind="stable")
            for name in members:
                style = {"lw": 2, "zorder": 3} if name == leader else {"lw": 0.6, "alpha": 0.7}
                axes.plot(ordered[name].to_numpy(), label=shown[name], **style)
            axes.set_xlabel(f"{SIDE_NAMES[side].title()}s, sorted by {shown[leader]}")
        panels[0].set_ylabel("Average weight")
    legend = figure.legend(handles=grid[0, 0].lines, loc="outside upper center", ncols=len(members))
    for line in legend.get_lines():
        line.set(linewidth=2, alpha=1)
    return figure


def _average_weights(blend: Blend, side: int) -> Floats:
    state, rng = blend.fitted_state(), np.random.default_rng(0)
    own, partners = (
        rng.permutation(np.flatnonzero(state.data.ratings(s).counts))[:limit].astype(np.int32)
        for s, limit in ((side, MAX_SHOWN), (opposite(side), N_PARTNERS))
    )
    codes = {side: own.repeat(len(partners)), opposite(side): np.tile(partners, len(own))}
    with threads(blend.n_jobs):
        _, weights = blend.fitted_predictor().terms(state.users, Pairs(codes[USER], codes[ITEM]))
    averages: Floats = weights[:, :-1].reshape(len(own), len(partners), -1).mean(axis=1)
    return averages


def _check_names(names: Sequence[str], known: list[str], what: str) -> None:
    if not len(names) or not set(names) <= set(known):
        raise ValueError(f"{what} must be a list of some of {', '.join(known)}, not {names!r}")


def _grid(n_rows: int, n_columns: int, size: tuple[float, float]) -> tuple["Figure", Array]:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError(NEEDS_MATPLOTLIB) from error
    figure = Figure(size, layout="constrained")
    grid = figure.subplots(n_rows, n_columns, sharey="row", squeeze=False)
    for axes in grid.flat:
        axes.grid(alpha=0.3)
    return figure, grid
