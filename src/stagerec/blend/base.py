"""A model made of members and a combiner."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..core.ids import as_ids
from ..core.pairs import pair_columns
from ..core.parameters import checked, estimator
from ..core.part import Tables
from ..core.rows import ITEM, USER
from ..core.threads import even_ranges, run, threads
from ..core.training import Batch, Pairs, TrainingSet
from ..members.ranking.picks import Picks
from ..model import Model
from .combiner import Combiner, with_offset
from .held_out import Evidence, Plan, rehearse
from .intervals import Intervals

PAIRS_AT_A_TIME = 1 << 20
PAIRS_PER_TASK = 1 << 13
SESSION = 3600.0  # seconds past the latest rating for which a timestamp still says something


def _are_models(members: Any) -> bool:
    is_list = isinstance(members, list | tuple) and len(members) > 0
    return is_list and all(isinstance(member, Model) for member in members)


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

    def _default_members(self, data: TrainingSet) -> list[Model]:
        raise NotImplementedError

    def _combiner(self) -> Combiner:
        raise NotImplementedError

    def _plan(self, data: TrainingSet) -> Plan:
        raise NotImplementedError

    def _bytes_needed(self, n_ratings: int, n_rows: int) -> float:
        members = [member._bytes_needed(n_ratings, n_rows) for member in self.members or []]
        return max([60 * n_ratings + 1500 * n_rows, *members])

    def _fit(self, data: TrainingSet) -> None:
        rehearsal = rehearse(self.members or self._default_members(data), data, self._plan(data))
        self.members_, self.statistics_ = rehearsal.members, rehearsal.statistics
        self.member_names_ = _names(self.members_)
        self.picks_ = Picks()._fitted_to(data)
        # Members that use time deserve more weight when it is given, hence a second combiner.
        self.combiners_: list[Combiner] = []
        self.intervals_: list[Intervals] = []
        for held in (rehearsal.timeless, rehearsal.timed):
            if held is not None:
                combiner = self._combiner()._learned_from(data, held, self.member_names_)
                self.combiners_.append(combiner)
                sample = held[:: len(held) // 40_000 + 1]
                self.intervals_.append(Intervals(sample, combiner._combine(sample.evidence)))
        self.latest_ = -1e300
        self._fit_side(USER)

    def _fit_rows(self, batch: Batch) -> Tables:
        if batch.rows.times is not None:
            self.latest_ = float(np.fmax.reduce(batch.rows.times, initial=self.latest_))
        return {}

    def _cases(self, pairs: Pairs) -> Iterator[tuple[int, Any, Evidence]]:
        """Blocks of pairs: the index of their combiner, their positions, and their evidence."""
        timed = np.zeros(len(pairs), bool)
        if pairs.times is not None and len(self.combiners_) > 1:
            timed = pairs.times <= self.latest_ + SESSION
        for case, case_pairs in enumerate([replace(pairs, times=None), pairs]):
            positions = np.flatnonzero(timed == case)
            for block in even_ranges(len(positions), PAIRS_AT_A_TIME):
                rows = positions[block]
                yield case, rows, Evidence.gather(self.members_, self.statistics_, case_pairs[rows])

    def _combined(self, case: int, evidence: Evidence) -> Floats:
        tasks = even_ranges(len(evidence), PAIRS_PER_TASK)
        return np.concatenate(
            run(lambda rows: self.combiners_[case]._combine(evidence[rows]), tasks)
        )

    def _scores(self, pairs: Pairs) -> Floats:
        scores = np.empty(len(pairs), np.float32)
        for case, rows, evidence in self._cases(pairs):
            scores[rows] = self._combined(case, evidence)
        self._check_finite(scores)
        return scores

    def _terms(self, pairs: Pairs) -> tuple[Floats, Floats]:
        """Each pair's member predictions followed by 1, and the weights on them."""
        values, weights = np.empty((2, len(pairs), len(self.members_) + 1), np.float32)
        with threads(self.n_jobs):
            for case, rows, evidence in self._cases(pairs):
                values[rows] = with_offset(evidence)
                for task in even_ranges(len(rows), PAIRS_PER_TASK):
                    weights[rows[task]] = self.combiners_[case]._weights(evidence[task])
        return values, weights

    def predict_members(
        self, users: Any, items: Any = None, timestamps: Any = None
    ) -> pd.DataFrame:
        """Each member's prediction, one column each. The arguments are those of `predict`."""
        values, _ = self._terms(self._pairs(users, items, timestamps))
        scale = self.data_.scale
        return pd.DataFrame(scale.ratings(values[:, :-1]), columns=self.member_names_)

    def explain(self, users: Any, items: Any = None, timestamps: Any = None) -> pd.DataFrame:
        """How each prediction comes about. The arguments are those of `predict`.

        Returns
        -------
        data frame
            For each pair, one row per member and a row "(offset)", with columns user, item,
            member, prediction (not clipped), weight, contribution, cold_user and cold_item.
            A pair's contributions add up to its prediction. The offset is what the blend adds
            to the weighted members, and includes any clipping to the scale.
        """
        users, items, timestamps = pair_columns(users, items, timestamps)
        pairs, scale = self._pairs(users, items, timestamps), self.data_.scale
        values, weights = self._terms(pairs)
        total = scale.ratings(np.einsum("ij,ij->i", weights, values))
        predictions, shares = scale.restore(values), weights.astype(np.float64)
        predictions[:, -1] = total - (predictions * shares)[:, :-1].sum(axis=1)
        shares[:, -1] = 1

        def each(per_pair: Any) -> Any:
            return np.broadcast_to(per_pair, len(pairs)).repeat(values.shape[1])

        return pd.DataFrame(
            {
                "user": each(as_ids(users, "user")),
                "item": each(as_ids(items, "item")),
                "member": np.tile([*self.member_names_, "(offset)"], len(pairs)),
                "prediction": predictions.ravel(),
                "weight": shares.ravel(),
                "contribution": (predictions * shares).ravel(),
                "cold_user": each(self.data_.counts(USER)[pairs.users] == 0),
                "cold_item": each(self.data_.counts(ITEM)[pairs.items] == 0),
            }
        )

    def predict_interval(
        self, users: Any, items: Any = None, timestamps: Any = None, level: float = 0.9
    ) -> pd.DataFrame:
        """Columns prediction, low and high; a share `level` of ratings falls between the two.

        The intervals are calibrated on held-out ratings, and are wider for erratic users,
        divisive items and cold pairs.
        """
        if not (isinstance(level, Real) and 0 < level < 1):
            raise ValueError(f"level must lie between 0 and 1, not {level!r}")
        pairs, scale = self._pairs(users, items, timestamps), self.data_.scale
        scores, widths = np.empty((2, len(pairs)), np.float32)
        with threads(self.n_jobs):
            for case, rows, evidence in self._cases(pairs):
                scores[rows] = self._combined(case, evidence)
                widths[rows] = self.intervals_[case].half_widths(evidence, scores[rows], level)
        columns = {"prediction": scores, "low": scores - widths, "high": scores + widths}
        return pd.DataFrame({name: scale.ratings(x) for name, x in columns.items()})

    @property
    def stages_(self) -> pd.DataFrame:
        """The chosen stages, in order: member, where, beta and validation_rmse.

        A stage changes a member's weight by `beta` in the middle of `where`, and by less further
        out. With timestamps, these are the stages used when they are given.
        """
        self._data()
        return self.combiners_[-1]._stage_table()

    def describe(self, n_stages: int = 10) -> str:
        """A readable account of the members and of the first stages, which matter most."""
        stages = self.stages_
        lines = [f"{type(self).__name__} of {', '.join(self.member_names_)}; {len(stages)} stages"]
        for stage, (member, where, beta, _) in stages.head(n_stages).iterrows():
            lines.append(f"{stage:>3}. {beta:+.3f} x {member}: {where}")
        return "\n".join(lines)


def _names(members: Sequence[Model]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for member in members:
        name = type(member).__name__
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} {seen[name]}")
    return names
