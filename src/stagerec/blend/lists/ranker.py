"""The default model for lists."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from ...core.arrays import Floats, as_floats
from ...core.context import FitContext
from ...core.contract import Part, with_inputs
from ...core.event_log import EventLog
from ...core.inputs.interactions import wanted_kind
from ...core.parameters import checked, choice, estimator, whole
from ...members.ranking.base import ALL, RankingModel, liked_picks
from ...members.ranking.training import pick_counts, training_picks
from ...serving.recommender import Recommender
from ..cross_fitting import cross_fit
from ..naming import member_names, stage_lines
from .examples import Examples, collect
from .feedback import RelevanceFeedback
from .folds import ListFold, PlannedFolds, without_hidden_items
from .holdout import ListHoldOut
from .induction import learn_weights
from .inputs import Shortlister
from .members import EFFORTS, as_member, default_members, prepared
from .part import ListBlend

# For any liked pick, later stages lower the validation loss but also the NDCG of long histories.
RATED_STAGES = 10
LARGE_LOG, NEGLIGIBLE_SHARE = 4_000_000, 0.02  # of picks


def _are_models(members: object) -> bool:
    if not (isinstance(members, list | tuple) and members):
        return False
    return all(isinstance(m, Recommender) and not isinstance(m, StagewiseRanker) for m in members)


@estimator
class StagewiseRanker(RankingModel, saved_as="StagewiseRanker"):
    """Lists from many ranking members, with weights that vary by user and item.

    Cheap members draw a shortlist, and all members score it. Constant weights are fitted to a
    softmax over the shortlists of held-out picks. Each stage then adds a term `beta * h * g`, where
    h is a product of two triangular features and g is a member's score. Stages stop when the
    validation loss does. Where there are ratings, only liked and unrated picks count as found.

    Parameters
    ----------
    members : list of ranking models, optional
        By default they are chosen from `effort` and from what the data have. `Popularity` is
        always one of them.
    effort : {"default", "fast", "best"}
        Trades time for accuracy.
    kind : kind of event, optional
        The kind to predict, such as "buy". By default any event is a pick. What the events of
        each kind in a history are worth is learned either way.
    max_stages : int, optional
        By default it follows `effort`; 0 gives constant weights.
    target, repeats
        See `RankingModel`.

    Attributes
    ----------
    members_ : list of models
        The members, fitted to all events.
    stages_ : data frame
        The chosen stages; `describe()` puts them in words.
    """

    fits_on_cluster: ClassVar[bool] = True

    members: Sequence[Recommender] | None = checked(None, _are_models, "a list of ranking models")
    _: KW_ONLY
    effort: str = choice(*EFFORTS)
    kind: Hashable | None = checked(None, np.isscalar, "the name of one kind of event")
    max_stages: int | None = whole(None, 0)

    def learn(self, context: FitContext) -> ListBlend:
        models, parts, examples = self.cross_fitted(context)
        weights = learn_weights(
            examples, self._most_stages(context), context.rng(self.random_state)
        )
        shortlister = self._shortlister(models, parts)
        spectrum = None if context.schema.scale is None else shortlister.spectrum
        feedback = None if spectrum is None else RelevanceFeedback(spectrum, shortlister.content)
        return ListBlend(shortlister, weights, models, feedback, repeats=self.repeat_rule(context))

    def _most_stages(self, context: FitContext) -> int:
        if self.max_stages is not None:
            return self.max_stages
        if context.schema.scale is not None and not self.is_sequential(context):
            return RATED_STAGES
        return EFFORTS[self.effort].max_stages

    def cross_fitted(
        self, context: FitContext
    ) -> tuple[list[Recommender], list[Part], list[Examples]]:
        """The members, their parts from all the data, and the examples that weights learn from."""
        sequential, repeats = self.is_sequential(context), self.repeat_rule(context)
        models = self.members or default_members(
            context, self.effort, sequential, repeats != "none"
        )
        models = prepared(models, self, sequential)
        effort, rng = EFFORTS[self.effort], context.rng(self.random_state)
        picked = replace(context.data, log=training_picks(context).events)
        hold_out = ListHoldOut(
            sequential, repeats != "none", effort.n_lists, effort.most_folds(context, sequential)
        )
        folds = hold_out.folds(picked, self.gains(picked.log, context), rng)
        n_final = 1 if _is_as_good_as_whole(folds[0], pick_counts(context).n_picks) else len(models)
        parts, fitted = cross_fit(
            context, models, PlannedFolds(folds), _with_fold, without_hidden_items, n_final
        )
        _, first_folds_parts = fitted[0]
        parts += first_folds_parts[n_final:]
        never_picked = np.flatnonzero(pick_counts(context).by_item == 0)
        examples = [
            found
            for fold, fold_parts in fitted
            for found in collect(
                fold, self._shortlister(models, fold_parts), repeats, never_picked, rng
            )
        ]
        return models, parts, examples

    def gains(self, picks: EventLog, context: FitContext) -> Floats:
        """What it is worth, from 0 to 1, to have each of these picks in its user's list."""
        answers = liked_picks(context, ALL) or ALL
        wanted = answers.counts(picks)
        if self.kind is not None:
            code = wanted_kind(context.schema.kinds, self.kind, "these events")
            wanted &= picks.filled("kinds") == code + 1
        return as_floats(wanted)

    def bytes_needed(self, n_events: int, n_rows: int) -> float:
        return 80 * n_events + 1000 * n_rows  # copies of the log; vectors and links

    def _shortlister(self, models: list[Recommender], parts: list[Part]) -> Shortlister:
        names = member_names(models)
        members = tuple(map(as_member, parts, names))
        length = EFFORTS[self.effort].shortlist_length(len(members[0].items["count"]))
        return Shortlister(tuple(names), members, length)

    def fitted_blend(self) -> ListBlend:
        blend = self.fitted_state().ranker
        assert isinstance(blend, ListBlend)
        return blend

    @property
    def members_(self) -> list[Recommender]:
        state, blend, fitted = self.fitted_state(), self.fitted_blend(), []
        for model, member in zip(blend.models, blend.shortlister.members, strict=True):
            users = {part: state.users[part] for part in with_inputs(member)}
            fitted.append(model.with_state(replace(state, ranker=member, users=users)))
        return fitted

    @property
    def stages_(self) -> pd.DataFrame:
        """The chosen stages, in order: term, where, beta and validation_loss.

        A stage changes a term's weight by `beta` in the middle of `where`, and by less further out.
        """
        return self.fitted_blend().weights.stage_table()

    def describe(self, n_stages: int = 10) -> str:
        """A readable account of the members, their weights and the first stages."""
        blend, stages = self.fitted_blend(), self.stages_
        is_sequential = blend.models[0].parameters()["target"] == "next"
        target = "the next pick" if is_sequential else "any other pick"
        kind = "" if self.kind is None else f" of the kind {self.kind!r}"
        own = {"none": "left out", "unrated": "allowed unless rated", "all": "allowed"}
        members, weights = ", ".join(blend.shortlister.names), blend.weights.largest(8)
        return "\n".join(
            [
                f"{type(self).__name__} of {members}; {len(stages)} stages",
                f"It predicts {target}{kind}. A user's own items are {own[blend.repeats]}.",
                "Largest constant weights:",
                *(f"     {weight:+.3f} x {name}" for name, weight in weights.items()),
                *(["Stages:", *stage_lines(stages, n_stages)] if len(stages) else []),
            ]
        )


def _is_as_good_as_whole(fold: ListFold, n_picks: int) -> bool:
    """Whether a fold lacks so little of a large log that only `Popularity` needs another fit."""
    if n_picks < LARGE_LOG or fold.hidden_items.any():
        return False
    return int(np.count_nonzero(~fold.visible())) <= NEGLIGIBLE_SHARE * n_picks


def _with_fold(_: FitContext, parts: list[Part], fold: ListFold) -> tuple[ListFold, list[Part]]:
    """A fold's questions are put afterwards, when all threads are free for them."""
    return fold, parts
