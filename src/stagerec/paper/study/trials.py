"""Table 2: nine members and five combiners on random splits."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

from ...blend.base import Blend
from ...blend.rating.folds import RatingFolds
from ...blend.rating.held_out import MetaFeatures, cross_fit_ratings
from ...blend.stagewise_blend import StagewiseBlend
from ...core.arrays import Floats
from ...core.context import FitContext
from ...core.inputs.interactions import Interactions
from ...core.inputs.ratings import Ratings, Split, as_ratings
from ...core.runtime.threads import run_jobs
from ...evaluation.metrics import rmse
from ...evaluation.splits import random_split
from ...features.coding import encode_training
from .. import blends, stagewise_blends

TEST_SIZE = 0.2
COMBINERS: dict[str, type[Blend]] = {
    "SINGLE": blends.SingleBest,
    "CONST": blends.ConstantBlend,
    "FWLS": blends.FeatureWeightedBlend,
    "STAGE": stagewise_blends.ManualStagewiseBlend,
    "FEAT": stagewise_blends.InducedBlend,
}
IN_SAMPLE = RatingFolds(n_folds=0)
logger = logging.getLogger("stagerec")


class InSampleBlend(stagewise_blends.InducedBlend):
    """FEAT as the paper fits it."""

    def hold_out(self, context: FitContext) -> RatingFolds:
        return IN_SAMPLE


@dataclass(frozen=True)
class Trial:
    """One random split of some ratings, and how to learn from it."""

    ratings: Ratings
    seed: int
    in_sample: bool
    with_default: bool

    def split(self) -> Split:
        train, test = random_split(self.ratings, TEST_SIZE, self.seed)
        return as_ratings(train), as_ratings(test)

    def errors(self) -> dict[str, float]:
        """Each method's test RMSE. The members are fitted once for all the combiners."""
        train, test = self.split()
        schema, data = encode_training(Interactions.from_ratings(train))
        context, frame = FitContext(schema, data, self.seed), test.to_frame()
        pairs, members = schema.pairs(frame["user"], frame["item"]), blends.paper_members()
        scores: dict[str, Floats] = {}
        for name, kind in COMBINERS.items():
            # In sample, SINGLE would be the member that overfits most, not the best one.
            in_sample = self.in_sample and name != "SINGLE"
            blend = InSampleBlend() if in_sample and name == "FEAT" else kind()
            policy = IN_SAMPLE if in_sample else blend.hold_out(context)
            fit = cross_fit_ratings(context, list(members.values()), policy)
            if not scores:
                meta = MetaFeatures.gather(fit.members, fit.statistics, context.users, pairs)
                scores.update(zip(members, meta.predictions.T, strict=True))
            weights = blend.learn_weights(context, fit.timeless, list(members))
            scores[name] = weights.combine(context.complete(weights), meta)
        if self.with_default:
            default = context.learn(StagewiseBlend())
            scores["StagewiseBlend"] = default.predict_all(context.users, pairs)
        return {name: rmse(test, context.scale.ratings(x)) for name, x in scores.items()}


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
