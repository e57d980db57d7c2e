"""The paper's nine members, and a blend for each of its combiners."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from ..blend.base import Blend
from ..blend.combiner import Combiner
from ..blend.held_out import Plan
from ..core.parameters import checked, choice, estimator, is_positive, whole
from ..core.training import TrainingSet
from ..members.rating.averages import Constant, ItemAverage, UserAverage
from ..members.rating.bayesian.model import BayesianMF
from ..members.rating.nmf import NMF
from ..members.rating.nonlinear.model import NonlinearPMF
from ..members.rating.pmf import PMF
from ..members.rating.regularized_svd import RegularizedSVD
from ..members.rating.slope_one import SlopeOne
from ..model import Model
from .constant import BestMember, ConstantWeights
from .convex import ConvexStages
from .induced import InducedStages
from .manual import FeatureWeights, ManualStages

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
        "BPMF": BayesianMF(rank=30, n_sweeps=200, embedding_rank=0, uneven=False),
        "NLPMF": NonlinearPMF(),
    }


def _positives(*default: float) -> Any:
    def allows(values: Any) -> bool:
        is_list = isinstance(values, list | tuple) and len(values) > 0
        return is_list and all(map(is_positive, values))

    return checked(default, allows, "a list of numbers above 0")


class _PaperBlend(Blend):
    def _default_members(self, data: TrainingSet) -> list[Model]:
        return list(paper_members().values())

    def _plan(self, data: TrainingSet) -> Plan:
        return Plan.holding(HELD_OUT, data.n_ratings)

    def _configured(self, kind: type[Combiner], **fixed: Any) -> Combiner:
        """A combiner with this blend's parameters of the same names."""
        names = [field.name for field in fields(kind) if not field.kw_only]
        return kind(**{name: getattr(self, name) for name in names if name not in fixed} | fixed)


class SingleBest(_PaperBlend):
    """The member with the least error on held-out ratings: the paper's SINGLE.

    Parameters
    ----------
    members : list of Model, optional
        By default the nine of Lee, Sun, Kim and Lebanon (2012).
    """

    def _combiner(self) -> Combiner:
        return BestMember()


@estimator
class ConstantBlend(_PaperBlend):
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

    penalties: Sequence[float] = _positives(1.0, 10.0, 100.0, 1000.0, 10000.0)

    def _combiner(self) -> Combiner:
        return self._configured(ConstantWeights)


class FeatureWeightedBlend(ConstantBlend):
    """Feature-weighted linear stacking (Sill et al. 2009): the paper's FWLS.

    Each weight is linear in the log count, mean, standard deviation and shares of top and bottom
    ratings of the user and of the item. All slopes come from one ridge regression on held-out
    predictions, shrunk towards constant weights. The parameters are those of `ConstantBlend`.
    """

    def _combiner(self) -> Combiner:
        return self._configured(FeatureWeights)


@estimator
class _Stagewise(ConstantBlend):
    max_stages: int = whole(100, 0)
    patience: int = whole(5)


@estimator
class ManualStagewiseBlend(_Stagewise):
    """The terms of `FeatureWeightedBlend`, added greedily one at a time: the paper's STAGE.

    Parameters
    ----------
    members, penalties, max_stages, patience, start
        As in `InducedBlend`.
    """

    start: str = choice("constant", "zero")

    def _combiner(self) -> Combiner:
        return self._configured(ManualStages)


@estimator
class _Induced(_Stagewise):
    n_candidates: int = whole(200, 2)
    mode_share: float = checked(0.05, lambda x: is_positive(x) and x <= 1, "above 0 and at most 1")
    bandwidths: Sequence[float] = _positives(0.05, 0.8)
    mixture: str = choice("sum", "max")


@estimator
class InducedBlend(_Induced):
    """Stagewise weights with induced features: the paper's FEAT (eq. 12).

    Each stage adds the term `beta * h(u, i) * f(u, i)` that most lowers the penalized squared
    error of held-out predictions. The feature h is the best of some freshly drawn mixtures of
    triangular kernels in the angle between users, or between items (eqs. 8 to 11). Unlike other
    models, this one depends on where the rating scale has its zero, as those angles do.

    Parameters
    ----------
    members : list of Model, optional
        By default the nine of Lee, Sun, Kim and Lebanon (2012).
    penalties : list of float, default (1, 10, 100, 1000, 10000)
        L2 penalties on beta, for ratings of variance 1. Validation chooses one.
    max_stages : int, default 100
    patience : int, default 5
        Stop after this many stages in a row without a new best validation error.
    n_candidates : int, default 200
        Mixtures drawn at each stage, half over users and half over items.
    mode_share : float, default 0.05
        The share of the users or items that are modes of one mixture.
    bandwidths : list of float, default (0.05, 0.8)
        In radians; each mixture draws one.
    mixture : {"sum", "max"}
        Eq. 10 or eq. 11.
    start : {"constant", "zero"}
        "constant" starts from the weights of `ConstantBlend`, and f is a member's difference
        from that blend, the blend itself, or 1. "zero" is eq. 12 to the letter: f is a member
        less the mean rating, or 1.
    """

    start: str = choice("constant", "zero")

    def _combiner(self) -> Combiner:
        return self._configured(InducedStages)


class ConvexBlend(_Induced):
    """Induced weights that are non-negative and sum to one at every pair (the paper's eq. 7).

    It starts from the best such constant weights. A stage then predicts
    `(1 - beta h) * blend + beta h * member`, with beta and the feature h both between 0 and 1.
    The parameters are those of `InducedBlend`, without `start`.
    """

    def _combiner(self) -> Combiner:
        return self._configured(ConvexStages, start="constant")
