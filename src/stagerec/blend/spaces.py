"""Spaces in which users, items or pairs have distances, and so triangular features."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.arrays import Codes, Floats
from ..core.parameters import estimator
from ..core.part import Part, Tables
from ..core.rows import Rows
from ..core.threads import even_ranges
from ..core.training import SIDE_NAMES, Batch, Pairs, TrainingSet
from ..members.shared.corating import angular_distances
from ..members.shared.embedding import Embedding
from .triangular import Mixtures

MAX_DISTANCES = 1 << 26  # held at a time: landmarks x users or items
N_BINS = 128


@dataclass(frozen=True)
class Situation:
    """Pairs with named numbers that describe them, such as the user's log count."""

    pairs: Pairs
    numbers: dict[str, Floats]


@estimator
class Space(Part):
    """Gives each pair an entity (its user, its item or a bin), with distances to landmarks."""

    def _survey(self, situation: Situation, rng: np.random.Generator) -> tuple[Floats, Codes]:
        """Choose landmarks. Returns their distances to some entities, and each pair's entity."""
        raise NotImplementedError

    def _draw(self, n: int, rng: np.random.Generator) -> Mixtures:
        """`n` random features of sizes that suit this space."""
        raise NotImplementedError

    def _keep(self, features: list[Mixtures], heights: Floats) -> None:
        """Remember these features, each to be divided by its height."""
        raise NotImplementedError

    def _values(self, situation: Situation) -> Floats:
        """The kept features of each pair, as (pairs, features)."""
        raise NotImplementedError

    def _describe(self, feature: Mixtures) -> str:
        raise NotImplementedError


def _evaluate(features: list[Mixtures], heights: Floats, distances: Floats) -> Floats:
    values = np.concatenate([feature.values(distances) for feature in features])
    return np.ascontiguousarray(values.T / heights)


@estimator
class Line(Space):
    """One of the situation's numbers, cut into bins. Distances are shares of its range.

    The record shows it as `origin + unit * number`.
    """

    name: str
    origin: float = 0.0
    unit: float = 1.0

    def _survey(self, situation: Situation, rng: np.random.Generator) -> tuple[Floats, Codes]:
        numbers = situation.numbers[self.name]
        self.low_, high = np.quantile(numbers[:: len(numbers) // 8192 + 1], [0.002, 0.998]).tolist()
        self.width_ = max(high - self.low_, 1e-3) / (N_BINS - 1)
        return self._distances(), self._bins(situation)

    def _draw(self, n: int, rng: np.random.Generator) -> Mixtures:
        # Half of the modes sit at an end of the line, where a triangle is a ramp.
        modes = np.clip(rng.integers(-N_BINS // 2, N_BINS * 3 // 2, (n, 1)), 0, N_BINS - 1)
        return Mixtures(modes.astype(np.int32), 0.15 ** rng.random(n, np.float32))

    def _distances(self) -> Floats:
        places = np.linspace(0, 1, N_BINS, dtype=np.float32)
        return np.asarray(np.abs(places[:, None] - places))

    def _bins(self, situation: Situation) -> Codes:
        places = (situation.numbers[self.name] - self.low_) / self.width_ + 0.5
        return np.asarray(np.clip(places, 0, N_BINS - 1), np.int32)

    def _keep(self, features: list[Mixtures], heights: Floats) -> None:
        self.features_ = _evaluate(features, heights, self._distances())

    def _values(self, situation: Situation) -> Floats:
        return self.features_.take(self._bins(situation), axis=0)

    def _describe(self, feature: Mixtures) -> str:
        centre = self.origin + self.unit * (self.low_ + feature.modes[0, 0] * self.width_)
        reach = self.unit * feature.bandwidths[0] * (N_BINS - 1) * self.width_
        digits = max(1 - int(np.floor(np.log10(reach))), 0)  # two that matter
        return f"{self.name} within {reach:.{digits}f} of {centre:z.{digits}f}"


@estimator
class Angles(Space):
    """Angles between users or between items, measured to at most `max_landmarks` of them.

    `source` is "ratings" (eq. 9, over co-rated entries), "history" (an embedding of who rated
    what) or "features". The same landmarks place a user or item that arrives after the fit.
    """

    side: int
    source: str
    max_landmarks: int = 256

    def _fit(self, data: TrainingSet) -> None:
        self.embedding_ = Embedding()._fitted_to(data) if self.source == "history" else None

    def _survey(self, situation: Situation, rng: np.random.Generator) -> tuple[Floats, Codes]:
        codes, entities = np.unique(situation.pairs.codes(self.side), return_inverse=True)
        n = min(self.max_landmarks, len(codes), max(MAX_DISTANCES // len(codes), 16))
        chosen = np.sort(rng.choice(len(codes), n, replace=False))
        points = self._points(self.data_.batch(self.side, codes))
        self.landmarks_ = points if n == len(codes) else _take(points, chosen)
        self.ids_ = self.data_.decode(self.side, codes[chosen])
        return self._distances(points), entities.astype(np.int32)

    def _draw(self, n: int, rng: np.random.Generator) -> Mixtures:
        modes = rng.integers(len(self.ids_), size=(n, rng.integers(1, 4)), dtype=np.int32)
        return Mixtures(modes, 0.8 + rng.random(n, np.float32), use_max=bool(rng.random() < 0.5))

    def _points(self, batch: Batch) -> Rows | Floats:
        if self.source == "ratings":
            ratings = self.data_.scale.restore(batch.rows.values) / self.data_.scale.spread
            return replace(batch.rows.with_values(ratings), weights=None, times=None)
        vectors = batch.features
        if self.embedding_:  # the first component only measures activity
            vectors = self.embedding_.tables_[self.side]["vectors"][batch.codes, 1:9]
        return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))

    def _distances(self, points: Any) -> Floats:
        if isinstance(self.landmarks_, Rows):
            return angular_distances(self.landmarks_, points)
        return np.asarray(np.arccos(np.clip(self.landmarks_ @ points.T, -1, 1)))

    def _keep(self, features: list[Mixtures], heights: Floats) -> None:
        used = np.unique(np.concatenate([feature.modes[0] for feature in features]))
        self.landmarks_, self.ids_ = _take(self.landmarks_, used), self.ids_[used]
        self.kept_ = [
            replace(f, modes=np.searchsorted(used, f.modes).astype(np.int32)) for f in features
        ]
        self.heights_ = heights
        self._fit_side(self.side)

    def _fit_rows(self, batch: Batch) -> Tables:
        if batch.side != self.side:
            return {}
        points, n = self._points(batch), len(batch.codes)
        blocks = even_ranges(n, MAX_DISTANCES // 8 // len(self.ids_) + 1)
        distances = (self._distances(_take(points, np.arange(n)[block])) for block in blocks)
        features = [_evaluate(self.kept_, self.heights_, block) for block in distances]
        return {"features": np.concatenate(features)}

    def _values(self, situation: Situation) -> Floats:
        features: Floats = self.tables_[self.side]["features"]
        return features.take(situation.pairs.codes(self.side), axis=0)

    def _describe(self, feature: Mixtures) -> str:
        name, ids = SIDE_NAMES[self.side], self.ids_[feature.modes[0]]
        near = f"{name} {' or '.join(map(str, ids))}" if len(ids) <= 3 else f"{len(ids)} {name}s"
        return f"{name}'s {self.source} within {feature.bandwidths[0]:.2f} radians of {near}"


def _take(points: Any, rows: Any) -> Any:
    return points.take(rows) if isinstance(points, Rows) else points[rows]
