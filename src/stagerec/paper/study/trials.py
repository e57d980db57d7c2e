"""Table 2: nine members and five combiners on random splits."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

from ...blend.base import Blend
from ...blend.held_out import Evidence, Plan, rehearse
from ...blend.stagewise_blend import StagewiseBlend
from ...core.arrays import Floats
from ...core.ratings import Ratings, Split
from ...core.threads import run_jobs
from ...core.training import TrainingSet
from ...evaluation.metrics import rmse
from ...evaluation.splits import random_split
from .. import blends

TEST_SIZE = 0.2
IN_SAMPLE = Plan(0)
COMBINERS: dict[str, type[Blend]] = {
    "SINGLE": blends.SingleBest,
    "CONST": blends.ConstantBlend,
    "FWLS": blends.FeatureWeightedBlend,
    "STAGE": blends.ManualStagewiseBlend,
    "FEAT": blends.InducedBlend,
}
logger = logging.getLogger("stagerec")


@dataclass(frozen=True)
class Trial:
    """One random split of some ratings, and how to learn from it."""

    ratings: Ratings
    seed: int
    in_sample: bool
    with_default: bool

    def split(self) -> Split:
        return random_split(self.ratings, TEST_SIZE, self.seed)

    def errors(self) -> dict[str, float]:
        """Each method's test RMSE. The members are fitted once for all the combiners."""
        train, test = self.split()
        data = TrainingSet.build(train, [None, None], self.seed)
        pairs = data.pairs(test.users.labels[test.user_codes], test.items.labels[test.item_codes])
        members = blends.paper_members()
        scores: dict[str, Floats] = {}
        for name, kind in COMBINERS.items():
            blend = kind()
            # In sample, SINGLE would be the member that overfits most, not the best one.
            plan = IN_SAMPLE if self.in_sample and name != "SINGLE" else blend._plan(data)
            rehearsal = rehearse(list(members.values()), data, plan)
            if not scores:
                evidence = Evidence.gather(rehearsal.members, rehearsal.statistics, pairs)
                scores.update(zip(members, evidence.predictions.T, strict=True))
            combiner = blend._combiner()._learned_from(data, rehearsal.timeless, list(members))
            scores[name] = combiner._combine(evidence)
        if self.with_default:
            scores["StagewiseBlend"] = StagewiseBlend()._fitted_to(data)._scores(pairs)
        data.release()
        return {k: rmse(test, data.scale.ratings(x)) for k, x in scores.items()}


def run_trials(trials: Sequence[Trial]) -> pd.DataFrame:
    """One row of test errors for each trial, one column for each method."""
    rows = []
    for errors in run_jobs(Trial.errors, trials):
        rows.append(errors)
        logger.info("finished split %d of %d", len(rows), len(trials))
    return pd.DataFrame(rows)


def summarize(errors: pd.DataFrame) -> pd.DataFrame:
    """Columns method, rmse, std and, on FEAT's row, the p_value of its beating FWLS."""
    table = pd.DataFrame({"rmse": errors.mean(), "std": errors.std(), "p_value": np.nan})
    if np.ptp(errors["FEAT"] - errors["FWLS"]) > 0:
        test = ttest_rel(errors["FEAT"], errors["FWLS"], alternative="less")
        table.loc["FEAT", "p_value"] = test.pvalue
    return table.rename_axis("method").reset_index()
