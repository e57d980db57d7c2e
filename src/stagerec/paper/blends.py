"""The paper's nine members, and its SINGLE, CONST and FWLS, which need no stages."""

from collections.abc import Sequence
from functools import partial

from ..blend.base import Blend
from ..blend.rating.folds import RatingFolds
from ..blend.rating.held_out import HeldOut, MetaFeatures
from ..blend.rating.weights import Weights, stage_terms
from ..core.arrays import Floats
from ..core.context import FitContext
from ..core.parameters import checked, estimator, is_positive
from ..members.rating.averages import Constant, ItemAverage, UserAverage
from ..members.rating.base import Model
from ..members.rating.bayesian.model import BayesianMF
from ..members.rating.nmf import NMF
from ..members.rating.nonlinear.model import NonlinearPMF
from ..members.rating.pmf import PMF
from ..members.rating.regularized_svd import RegularizedSVD
from ..members.rating.slope_one import SlopeOne
from .constant import ConstantWeights, best_member, validated_ridge
from .manual import LinearWeights, ManualFeatures

HELD_OUT = 200_000  # ratings wanted


def paper_members() -> dict[str, Model]:
    """The nine members, under their names in Table 2."""
    return {
        "Constant": Constant(),
        "UserAvg": UserAverage(),
        "ItemAvg": ItemAverage(),
        "Slope1": SlopeOne(),
        "RegSVD": RegularizedSVD(),
        "NMF": NMF(),
        "PMF": PMF(),
        "BPMF": BayesianMF(
            rank=30, n_sweeps=200, embedding_rank=0, uneven=False, likelihood="gaussian"
        ),
        "NLPMF": NonlinearPMF(),
    }


def positives(*default: float) -> Sequence[float]:
    """A parameter that is a list of numbers above 0."""

    def allows(values: object) -> bool:
        return (
            isinstance(values, list | tuple) and len(values) > 0 and all(map(is_positive, values))
        )

    return checked(default, allows, "a list of numbers above 0")


class _PaperBlend(Blend):
    def default_members(self, context: FitContext) -> list[Model]:
        return list(paper_members().values())

    def hold_out(self, context: FitContext) -> RatingFolds:
        return RatingFolds.holding(HELD_OUT, context.data.n_ratings)


class SingleBest(_PaperBlend, saved_as="SingleBest"):
    """The member with the least error on held-out ratings: the paper's SINGLE.

    Parameters
    ----------
    members : list of Model, optional
        By default the nine of Lee, Sun, Kim and Lebanon (2012).
    """

    def learn_weights(self, context: FitContext, held: HeldOut, names: list[str]) -> Weights:
        return ConstantWeights(best_member(held, context.scale.bounds))


@estimator
class ConstantBlend(_PaperBlend, saved_as="ConstantBlend"):
    """`sum_k alpha[k] * f[k](u, i)` plus an offset: the paper's CONST (eq. 1).

    The weights minimize the squared error of held-out predictions, plus an L2 penalty on their
    distance from the best single member.

    Parameters
    ----------
    members : list of Model, optional
        By default the nine of Lee, Sun, Kim and Lebanon (2012).
    penalties : list of float, default (1, 10, 100, 1000, 10000)
        L2 penalties, for ratings of variance 1. Validation chooses one.
    """

    penalties: Sequence[float] = positives(1.0, 10.0, 100.0, 1000.0, 10000.0)

    def learn_weights(self, context: FitContext, held: HeldOut, names: list[str]) -> Weights:
        return ConstantWeights(self.learn_start(context, held))

    def learn_start(self, context: FitContext, held: HeldOut) -> Floats:
        """Ridge regression on the members, shrunk towards the best one."""
        best, rng = best_member(held, context.scale.bounds), context.rng(self.random_state)
        return best + validated_ridge(held, best, MetaFeatures.with_offset, self.penalties, rng)


class FeatureWeightedBlend(ConstantBlend, saved_as="FeatureWeightedBlend"):
    """Feature-weighted linear stacking (Sill et al. 2009): the paper's FWLS.

    Each weight is linear in the log count, mean, standard deviation and shares of top and bottom
    ratings of the user and of the item. All slopes come from one ridge regression on held-out
    predictions, shrunk towards constant weights. The parameters are those of `ConstantBlend`.
    """

    def learn_weights(self, context: FitContext, held: HeldOut, names: list[str]) -> Weights:
        start, features = self.learn_start(context, held), ManualFeatures.measure(held.meta)
        terms, rng = stage_terms(start), context.rng(self.random_state)
        design = partial(features.times_terms, terms=terms)
        coefficients = validated_ridge(held, start, design, self.penalties, rng)
        return LinearWeights(start, features, coefficients.reshape(-1, len(terms)) @ terms)
