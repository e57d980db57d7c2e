"""The base of every blend of rating members."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..core.arrays import Array, ColumnLike
from ..core.context import FitContext
from ..core.contract import with_inputs
from ..core.inputs.ids import as_ids
from ..core.inputs.pairs import pair_columns
from ..core.parameters import checked, estimator
from ..core.runtime.threads import threads
from ..members.rating.base import Model, PairsLike
from ..members.shared.levels import MAX_LEVELS, level_labels
from ..serving.state import ModelState
from .naming import member_names, stage_lines
from .rating.folds import RatingFolds
from .rating.held_out import HeldOut, cross_fit_ratings
from .rating.intervals import Intervals
from .rating.predictor import BlendedMembers
from .rating.probabilities import Probabilities
from .rating.weights import Weights

INTERVAL_ROWS = 40_000  # held-out ratings that intervals and probabilities learn from


def _are_models(members: object) -> bool:
    if not isinstance(members, list | tuple):
        return False
    return len(members) > 0 and all(isinstance(member, Model) for member in members)


@estimator
class Blend(Model):
    """Predicts `sum_k weight[k](u, i) * member[k](u, i)`, plus an offset.

    Weights are learned from held-out predictions; the members are then fitted to all ratings.

    Attributes
    ----------
    members_ : list of Model
        The members, fitted to all ratings.
    member_names_ : list of str
        Their names in `explain` and `stages_`.
    """

    members: Sequence[Model] | None = checked(None, _are_models, "a list of stagerec models")

    def default_members(self, context: FitContext) -> list[Model]:
        raise NotImplementedError

    def hold_out(self, context: FitContext) -> RatingFolds:
        raise NotImplementedError

    def learn_weights(self, context: FitContext, held: HeldOut, names: list[str]) -> Weights:
        raise NotImplementedError

    def learn(self, context: FitContext) -> BlendedMembers:
        models = list(self.members or self.default_members(context))
        fit = cross_fit_ratings(context, models, self.hold_out(context))
        names, levels, all_weights = member_names(models), fit.statistics.levels, []
        intervals: list[Intervals | Probabilities] = []
        for held in (fit.timeless, fit.timed):
            if held is not None:
                weights = self.learn_weights(context, held, names)
                sample = held[:: len(held) // INTERVAL_ROWS + 1]
                blended = weights.combine(context.complete(weights), sample.meta)
                all_weights.append(weights)
                if levels is None:
                    intervals.append(Intervals.learn(sample, blended))
                else:
                    intervals.append(Probabilities.learn(sample, blended, levels))
        latest = np.fmax.reduce(context.users[fit.statistics]["last_time"], initial=-np.inf)
        return BlendedMembers(
            tuple(fit.members),
            fit.statistics,
            tuple(all_weights),
            intervals,
            list(map(clone, models)),
            names,
            float(latest),
        )

    def learn_state(self, context: FitContext) -> ModelState:
        predictor = context.learn(self)
        ranker = self.learn_lists(context, predictor) if self.lists else None
        return ModelState.learned(context, predictor, ranker)

    def bytes_needed(self, n_events: int, n_rows: int) -> float:
        members = [member.bytes_needed(n_events, n_rows) for member in self.members or []]
        return max([60 * n_events + 1500 * n_rows, *members])  # the folds; the members' vectors

    def fitted_predictor(self) -> BlendedMembers:
        predictor = super().fitted_predictor()
        assert isinstance(predictor, BlendedMembers)
        return predictor

    @property
    def members_(self) -> list[Model]:
        state, blended, models = self.fitted_state(), self.fitted_predictor(), []
        for model, member in zip(blended.models, blended.members, strict=True):
            users = {part: state.users[part] for part in with_inputs(member)}
            models.append(
                model.with_state(replace(state, predictor=member, ranker=None, users=users))
            )
        return models

    @property
    def member_names_(self) -> list[str]:
        return list(self.fitted_predictor().names)

    def predict_members(
        self,
        users: PairsLike,
        items: ColumnLike | None = None,
        timestamps: ColumnLike | None = None,
    ) -> pd.DataFrame:
        """Each member's prediction, one column each. The arguments are those of `predict`."""
        state = self.fitted_state()
        pairs = state.pairs(*pair_columns(users, items, timestamps))
        with threads(self.n_jobs):
            values, _ = self.fitted_predictor().terms(state.users, pairs)
        ratings = state.schema.rating_scale().ratings(values[:, :-1])
        return pd.DataFrame(ratings, columns=self.member_names_)

    def explain(
        self,
        users: PairsLike,
        items: ColumnLike | None = None,
        timestamps: ColumnLike | None = None,
    ) -> pd.DataFrame:
        """How each prediction comes about. The arguments are those of `predict`.

        Returns
        -------
        data frame
            For each pair, one row per member and a row "(offset)", with columns user, item,
            member, prediction (not clipped), weight, contribution, cold_user and cold_item.
            A pair's contributions add up to its prediction. The offset is what the blend adds
            to the weighted members, and includes any clipping to the scale.
        """
        state = self.fitted_state()
        user_ids, item_ids, times = pair_columns(users, items, timestamps)
        pairs, scale = state.pairs(user_ids, item_ids, times), state.schema.rating_scale()
        blended = self.fitted_predictor()
        with threads(self.n_jobs):
            values, weights = blended.terms(state.users, pairs)
        total = scale.ratings(np.einsum("ij,ij->i", weights, values))
        predictions, shares = scale.restore(values), weights.astype(np.float64)
        predictions[:, -1] = total - (predictions * shares)[:, :-1].sum(axis=1)
        shares[:, -1] = 1
        cold_user, cold_item = blended.statistics.cold(state.users, pairs)

        def each(per_pair: Array) -> Array:
            return np.broadcast_to(per_pair, len(pairs)).repeat(values.shape[1])

        return pd.DataFrame(
            {
                "user": each(as_ids(user_ids, "user")),
                "item": each(as_ids(item_ids, "item")),
                "member": np.tile([*self.member_names_, "(offset)"], len(pairs)),
                "prediction": predictions.ravel(),
                "weight": shares.ravel(),
                "contribution": (predictions * shares).ravel(),
                "cold_user": each(cold_user),
                "cold_item": each(cold_item),
            }
        )

    def predict_interval(
        self,
        users: PairsLike,
        items: ColumnLike | None = None,
        timestamps: ColumnLike | None = None,
        level: float = 0.9,
    ) -> pd.DataFrame:
        """Columns prediction, low and high; a share `level` of ratings falls between the two.

        The intervals are calibrated on held-out ratings, and are wider for erratic users,
        divisive items and cold pairs.
        """
        if not (isinstance(level, Real) and 0 < level < 1):
            raise ValueError(f"level must lie between 0 and 1, not {level!r}")
        state = self.fitted_state()
        pairs = state.pairs(*pair_columns(users, items, timestamps))
        with threads(self.n_jobs):
            scores = self.fitted_predictor().interval(state.users, pairs, level)
        ratings = state.schema.rating_scale().ratings(scores)
        return pd.DataFrame(ratings, columns=["prediction", "low", "high"])

    def predict_proba(
        self,
        users: PairsLike,
        items: ColumnLike | None = None,
        timestamps: ColumnLike | None = None,
    ) -> pd.DataFrame:
        """The probability of each rating level. The arguments are those of `predict`.

        Returns
        -------
        data frame
            A row for each pair, and a column for each value among the training ratings, labelled
            with that value. A row's mean is the prediction, except at the very ends of the scale.
        """
        state, blended = self.fitted_state(), self.fitted_predictor()
        if blended.levels is None:
            raise ValueError(
                f"this model has no probabilities: either its ratings take more than {MAX_LEVELS} "
                "values (use predict_interval), or it was saved in format 1 (fit it again)"
            )
        pairs = state.pairs(*pair_columns(users, items, timestamps))
        with threads(self.n_jobs):
            chances = blended.probabilities(state.users, pairs).astype(np.float64)
        labels = level_labels(blended.levels, state.schema.rating_scale())
        return pd.DataFrame(chances / chances.sum(axis=1, keepdims=True), columns=labels)

    @property
    def stages_(self) -> pd.DataFrame:
        """The chosen stages, in order: member, where, beta and validation_rmse.

        A stage changes a member's weight by `beta` in the middle of `where`, and by less further
        out. With timestamps, these are the stages used when they are given.
        """
        return self.fitted_predictor().weights[-1].stage_table()

    def describe(self, n_stages: int = 10) -> str:
        """A readable account of the members and of the first stages, which matter most."""
        stages = self.stages_
        lines = [f"{type(self).__name__} of {', '.join(self.member_names_)}; {len(stages)} stages"]
        return "\n".join(lines + stage_lines(stages, n_stages))
