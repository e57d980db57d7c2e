"""The paper's STAGE and FEAT, and its convex variant, whose weights grow stage by stage."""

import math
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from ..blend.induced.features import Feature, constant_group, describe, keep_features, mixture_group
from ..blend.induced.triangular import Mixtures
from ..blend.losses import Loss, SquaredLoss
from ..blend.rating.held_out import HeldOut
from ..blend.rating.weights import Weights, stage_rows, stage_terms
from ..blend.search import Group, Name, Search, Stage, best_search
from ..core.arrays import Floats, Mask, as_codes, as_floats
from ..core.context import FitContext
from ..core.parameters import choice, estimator, positive, whole
from .blends import ConstantBlend, positives
from .constant import residuals
from .convex import ConvexLoss, ConvexWeights, convex_start
from .induced import InducedWeights, rating_angles
from .manual import FEATURE_NAMES, DenseCandidates, LinearWeights, ManualFeatures

VALIDATION_SHARE = 0.25  # the paper's 20 of 80


@estimator
class _Stagewise(ConstantBlend):
    max_stages: int = whole(100, 0)
    patience: int = whole(5)

    def learn_start(self, context: FitContext, held: HeldOut) -> Floats:
        if self.parameters()["start"] == "zero":
            return np.zeros(held.meta.predictions.shape[1] + 1, np.float32)
        return super().learn_start(context, held)

    def _loss(self, held: HeldOut, start: Floats, validation: Mask) -> Loss:
        basis = held.meta.with_offset() @ stage_terms(start).T
        return SquaredLoss(basis, residuals(held, start), held.weights, validation)

    def _search(
        self,
        context: FitContext,
        held: HeldOut,
        start: Floats,
        draw: Callable[[], list[Group[Name]]],
    ) -> list[Stage[Name]]:
        """Run one search for each penalty, and keep the one that validates best."""
        validation = context.rng(self.random_state).random(len(held)) < VALIDATION_SHARE
        searches = [Search[Name](self._loss(held, start, validation), p) for p in self.penalties]
        return best_search(searches, draw, self.max_stages, self.patience).kept


@estimator
class ManualStagewiseBlend(_Stagewise, saved_as="ManualStagewiseBlend"):
    """The terms of `FeatureWeightedBlend`, added greedily one at a time: the paper's STAGE.

    Parameters
    ----------
    members, penalties, max_stages, patience, start
        As in `InducedBlend`.
    """

    start: str = choice("constant", "zero")

    def learn_weights(self, context: FitContext, held: HeldOut, names: list[str]) -> Weights:
        start, features = self.learn_start(context, held), ManualFeatures.measure(held.meta)
        group = Group(DenseCandidates(as_floats(features.of(held.meta).T)), int)
        stages = self._search(context, held, start, lambda: [group])
        slopes, terms = np.zeros((len(FEATURE_NAMES), len(start)), np.float32), stage_terms(start)
        for stage in stages:
            slopes[stage.feature] += stage.beta * terms[stage.column]
        rows = stage_rows(stages, names, lambda k: FEATURE_NAMES[k], context.scale.spread)
        return LinearWeights(start, features, slopes, stages=rows)


@estimator
class _Induced(_Stagewise):
    weights_class: ClassVar[type[InducedWeights]] = InducedWeights
    n_candidates: int = whole(200, 2)
    mode_share: float = positive(0.05, high=1)
    bandwidths: Sequence[float] = positives(0.05, 0.8)
    mixture: str = choice("sum", "max")

    def learn_weights(self, context: FitContext, held: HeldOut, names: list[str]) -> Weights:
        start, rng = self.learn_start(context, held), context.rng(self.random_state).spawn(1)[0]
        users, items = rating_angles(context, held, self.hold_out(context), rng)
        everywhere, half = constant_group(len(held)), self.n_candidates // 2

        def draw() -> list[Group[Feature]]:
            sizes = {users: self.n_candidates - half, items: half}
            drawn = [
                (space, self.draw_mixtures(n, len(space.codes), rng)) for space, n in sizes.items()
            ]
            return [*map(mixture_group, drawn), everywhere]

        stages = self._search(context, held, start, draw)
        return self.weights_class(
            start,
            keep_features([stage.feature for stage in stages]),
            as_codes([stage.column for stage in stages]),
            as_floats([stage.beta for stage in stages]),
            stages=stage_rows(stages, names, describe, context.scale.spread),
        )

    def draw_mixtures(self, n: int, n_landmarks: int, rng: np.random.Generator) -> Mixtures:
        """`n` mixtures with the paper's settings."""
        n_modes = math.ceil(self.mode_share * n_landmarks)
        modes = [rng.choice(n_landmarks, n_modes, replace=False) for _ in range(n)]
        bandwidths = rng.choice(as_floats(self.bandwidths), n)
        return Mixtures(as_codes(modes), bandwidths, self.mixture == "max")


@estimator
class InducedBlend(_Induced, saved_as="InducedBlend"):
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


class ConvexBlend(_Induced, saved_as="ConvexBlend"):
    """Induced weights that are non-negative and sum to one at every pair (the paper's eq. 7).

    It starts from the best such constant weights. A stage then predicts
    `(1 - beta h) * blend + beta h * member`, with beta and the feature h both between 0 and 1.
    The parameters are those of `InducedBlend`, without `start`.
    """

    weights_class = ConvexWeights

    def learn_start(self, context: FitContext, held: HeldOut) -> Floats:
        return convex_start(held)

    def _loss(self, held: HeldOut, start: Floats, validation: Mask) -> Loss:
        errors = residuals(held, start)
        basis = held.meta.predictions - (held.ratings - errors)[:, None]
        return ConvexLoss(basis, errors, held.weights, validation)
