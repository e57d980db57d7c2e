"""The whole study as one call."""

import copy
import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from ...core.checks import check_counts
from ...core.context import draw_seed
from ...core.inputs.ratings import RatingsLike, as_ratings
from ...core.parameters import check_params
from ...core.runtime.threads import threads
from ...evaluation.splits import subsample_active
from ...storage.container import FilePath
from .. import blends, plots
from ..stagewise_blends import InducedBlend
from .sweeps import plan_sweeps
from .trials import InSampleBlend, Trial, logger, run_trials, summarize


def reproduce(
    ratings: RatingsLike,
    out: FilePath | None = None,
    *,
    n_splits: int = 10,
    in_sample: bool = False,
    with_default: bool = False,
    sweeps: bool = False,
    sizes: Sequence[int] | None = None,
    densities: Sequence[float] | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Run the study of Lee, Sun, Kim and Lebanon (2012) on these ratings.

    Nine members and five combiners are fitted to random 80/20 splits. Timestamps are ignored.

    Parameters
    ----------
    ratings : Ratings, data frame or sparse matrix
    out : folder, optional
        Receives table.csv, splits.csv and, if matplotlib is installed, figure1.png and
        figure3.png. With `sweeps`, also sweeps.csv and figure2.png.
    n_splits : int, default 10
    in_sample : bool, default False
        Learn the weights from the members' own training ratings, as the paper does, and not from
        held-out predictions. This rewards the member that overfits most.
    with_default : bool, default False
        Add a row for `StagewiseBlend`, with its own members and held-out weights.
    sweeps : bool, default False
        The Netflix study: sample the most active users and items afresh for each split, and vary
        the user count, the item count and the density in turn. The table is then that of 1000
        users and 1000 items (or all there are) at the first density.
    sizes : list of int, optional
        The counts to sweep. By default five, from a third of the largest to the largest, which
        is 3000 or all there are.
    densities : list of float, default (0.01, 0.015, 0.02, 0.025)
    random_state : int, default 0
        Split k, from 0, has the seed `random_state + k`.
    n_jobs : int, default -1

    Returns
    -------
    data frame
        Table 2, with columns method, rmse (the mean over splits), std and p_value. The last is on
        FEAT's row, from the one-sided paired t-test of its error being below that of FWLS.
    """
    check_counts(n_splits=n_splits)
    check_params(InducedBlend(random_state=random_state, n_jobs=n_jobs))
    if not sweeps and not (sizes is None and densities is None):
        raise ValueError("sizes and densities apply only to the sweeps")
    ratings = copy.copy(as_ratings(ratings))
    ratings.timestamps = None
    first_seed = draw_seed(random_state)
    seeds = range(first_seed, first_seed + n_splits)

    base, varied = plan_sweeps(ratings, sizes, densities) if sweeps else (None, {})
    samples = dict.fromkeys([base, *(sample for sweep in varied.values() for sample in sweep)])
    trials = [
        Trial(subsample_active(ratings, *s, seed) if s else ratings, seed, in_sample, with_default)
        for s in samples
        for seed in seeds
    ]
    folder = None if out is None else _writable_folder(out)
    with threads(n_jobs):
        errors = run_trials(trials).set_axis(pd.Index([t.seed for t in trials], name="seed"))
    tables = {
        sample: summarize(errors.iloc[k * n_splits : (k + 1) * n_splits])
        for k, sample in enumerate(samples)
    }
    if folder is not None:
        tables[base].to_csv(folder / "table.csv", index=False)
        errors.iloc[:n_splits].to_csv(folder / "splits.csv")
        trends = None
        if sweeps:
            trends = pd.concat(
                tables[sample].assign(n_splits=n_splits, varied=name, **sample._asdict())
                for name, sweep in varied.items()
                for sample in sweep
            )
            trends.to_csv(folder / "sweeps.csv", index=False)
        _draw_figures(trials[0], trends, folder, n_jobs)
    return tables[base]


def _writable_folder(out: FilePath) -> Path:
    """Fail now, and not after the fits."""
    folder = Path(out)
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise ValueError(f"cannot write to {folder}")
    return folder


def _draw_figures(
    trial: Trial, trends: pd.DataFrame | None, folder: Path, n_jobs: int | None
) -> None:
    if find_spec("matplotlib") is None:
        logger.warning("no figures were drawn: %s", plots.NEEDS_MATPLOTLIB)
        return
    train, test = trial.split()
    kind = InSampleBlend if trial.in_sample else InducedBlend
    blend = kind(random_state=trial.seed, n_jobs=n_jobs, lists=False).fit(train)
    labels = dict(zip(blend.member_names_, blends.paper_members(), strict=True))
    members = dict(zip(labels.values(), blend.members_, strict=True))
    figure = plots.plot_error_by_count({k: members[k] for k in ("UserAvg", "ItemAvg")}, test)
    figure.savefig(folder / "figure1.png")
    if trends is not None:
        plots.plot_sweeps(trends).savefig(folder / "figure2.png")
    plots.plot_weights(blend, labels=labels).savefig(folder / "figure3.png")
