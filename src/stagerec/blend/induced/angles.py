"""Spaces of angles between users, or between items."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np

from ...core.arrays import Codes, Floats, as_codes, as_floats
from ...core.context import FitContext
from ...core.contract import Part, UserStates
from ...core.dataset import Batch, Dataset
from ...core.records import stored, stored_input
from ...core.rows import SIDE_NAMES, Rows
from ...core.runtime.threads import even_ranges
from ...core.tables import Table, take_rows
from ...members.shared.corating import angular_distances
from ...members.shared.embedding import Embedding
from .spaces import Coordinates, Space, SpaceFeatures
from .triangular import Mixtures, scaled_values

MAX_DISTANCES = 1 << 26  # held at a time: landmarks x users or items
MAX_LANDMARKS = 256
GROUP_SIZE = 5  # rows behind a landmark of features, so that it is no one's own
LEAST_BANDWIDTH = 0.8  # radians; a draw adds up to 1
HISTORY_COMPONENTS = slice(1, 9)  # of the embedding; the first only measures activity

Source = Literal["ratings", "features", "history"]


class Directions(Part, saved_as="directions"):
    """What the angle between two users, or two items, is measured on.

    That is their co-rated ratings (eq. 9), their features, or an embedding of their history.
    """

    source: Source = stored("source")
    zero: float = stored("zero", default=0.0)  # of the rating scale, standardized
    embedding: Embedding | None = stored_input("embedding", default=None)

    def of(self, batch: Batch, users: UserStates) -> Rows | Floats:
        if self.source == "ratings":
            ratings = batch.ratings.with_values(batch.ratings.values - self.zero)
            return replace(ratings, weights=None, times=None)
        vectors = batch.features
        if self.embedding:
            vectors = self.embedding.table(batch.side, users)["vectors"][
                batch.codes, HISTORY_COMPONENTS
            ]
        return as_floats(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))


class AngleFeatures(SpaceFeatures, saved_as="angle-features"):
    """The same landmarks place the training users or items and those that come later."""

    directions: Directions = stored_input("directions")
    side: int = stored("side")
    landmarks: Rows | Floats = stored("landmarks")
    landmark_codes: Codes = stored("landmark_codes")
    mixtures: list[Mixtures] = stored("mixtures")
    heights: Floats = stored("heights")

    def encode(self, batch: Batch, users: UserStates) -> Table:
        if batch.side != self.side:
            return Table()
        points, features = self.directions.of(batch, users), []
        for block in even_ranges(len(batch), MAX_DISTANCES // 8 // len(self.landmarks) + 1):
            distances = _angles(
                self.landmarks, take_rows(points, np.arange(block.start, block.stop))
            )
            features.append(scaled_values(self.mixtures, self.heights, distances))
        return Table(features=np.concatenate(features))

    def values(self, users: UserStates, at: Coordinates) -> Floats:
        return self.table(self.side, users)["features"].take(at.pairs.codes(self.side), axis=0)

    def forgetting(self, side: int, codes: Codes) -> Self:
        if not isinstance(self.landmarks, Rows):
            is_theirs = np.isin(self.landmark_codes, codes if side == self.side else [])
            return replace(self, landmarks=as_floats(self.landmarks * ~is_theirs[:, None]))
        theirs = (
            self.landmark_codes[self.landmarks.owners()]
            if side == self.side
            else self.landmarks.indices
        )
        return replace(self, landmarks=self.landmarks.keep(~np.isin(theirs, codes)))

    def for_serving(self) -> Part:
        if isinstance(self.landmarks, Rows):
            raise ValueError("cannot export the paper's induced weights: they hold users' ratings")
        return replace(self, landmark_codes=np.zeros_like(self.landmark_codes))


class Angles(Space):
    """Angles from the users or items of the held-out rows to some of them, the landmarks.

    `folds` has, for each run of rows, what their members saw and those rows' users or items. Each
    is measured on its own fold, so a held-out rating has no part in the angles of its row.
    """

    def __init__(
        self,
        context: FitContext,
        side: int,
        directions: Directions,
        folds: Sequence[tuple[Dataset, Codes]],
        rng: np.random.Generator,
        max_landmarks: int = MAX_LANDMARKS,
    ) -> None:
        self.context, self.side, self.directions = context, side, directions
        present = [np.unique(codes, return_inverse=True) for _, codes in folds]
        everyone = np.unique(np.concatenate([codes for codes, _ in present]))
        sizes = [len(codes) for codes, _ in present]
        n = min(max_landmarks, len(everyone), max(MAX_DISTANCES // sum(sizes), 16))
        self.codes = everyone[np.sort(rng.choice(len(everyone), n, replace=False))]
        distances = []
        for (data, _), (codes, _) in zip(folds, present, strict=True):
            self.landmarks, points = self._points(data, self.codes), self._points(data, codes)
            if not isinstance(points, Rows):
                self.landmarks = _group_means(points, _angles(self.landmarks, points))
            distances.append(_angles(self.landmarks, points))
        self.distances = np.hstack(distances)
        starts = np.cumsum([0, *sizes])
        places = [start + within for start, (_, within) in zip(starts, present, strict=False)]
        self.entities = as_codes(np.concatenate(places))

    def draw(self, n: int, rng: np.random.Generator) -> Mixtures:
        modes = rng.integers(len(self.codes), size=(n, rng.integers(1, 4)), dtype=np.int32)
        bandwidths = LEAST_BANDWIDTH + rng.random(n, np.float32)
        return Mixtures(modes, bandwidths, use_max=bool(rng.random() < 0.5))

    def describe(self, feature: Mixtures) -> str:
        name, source = SIDE_NAMES[self.side], self.directions.source
        ids = self.context.schema.decode(self.side, self.codes[feature.modes[0]])
        near = f"{name} {' or '.join(map(str, ids))}" if len(ids) <= 3 else f"{len(ids)} {name}s"
        return f"{name}'s {source} within {feature.bandwidths[0]:.2f} radians of {near}"

    def keep(self, features: list[Mixtures], heights: Floats) -> SpaceFeatures:
        used = np.unique(np.concatenate([feature.modes[0] for feature in features]))
        mixtures = [replace(f, modes=as_codes(np.searchsorted(used, f.modes))) for f in features]
        codes = self.codes[used]
        if isinstance(self.landmarks, Rows):  # from now on with all the ratings
            landmarks = self._points(self.context.data, codes)
        else:
            landmarks = self.landmarks[used]
        part = AngleFeatures(self.directions, self.side, landmarks, codes, mixtures, heights)
        return self.context.encode_items(part)

    def _points(self, data: Dataset, codes: Codes) -> Rows | Floats:
        return self.directions.of(data.batch(self.side, codes), {})


def _group_means(points: Floats, distances: Floats) -> Floats:
    """For each row of `distances`, the mean direction of the nearest points."""
    size = min(GROUP_SIZE, len(points))
    sums = points[np.argpartition(distances, size - 1, axis=1)[:, :size]].sum(axis=1)
    return as_floats(sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9))


def without_ids(description: str, side: int) -> str:
    """A description of features that names no user, or no item."""
    name = SIDE_NAMES[side]
    # An id may hold any text, so all that follows it goes too.
    return re.sub(rf"(?s)(?<=radians of ){name} .*", f"some {name}s ...", description)


def _angles(landmarks: Rows | Floats, points: Rows | Floats) -> Floats:
    if isinstance(landmarks, Rows) and isinstance(points, Rows):
        return angular_distances(landmarks, points)
    return as_floats(np.arccos(np.clip(np.asarray(landmarks) @ np.asarray(points).T, -1, 1)))
