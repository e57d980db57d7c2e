"""Members that wrap a model from another library.

They can be blended, recommend, fold in and serve visitors. A model file holds no foreign objects,
so `save` refuses them; pickle or joblib can store them.
"""

import copy
from typing import Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from ..core.arrays import Codes, Doubles, Floats, as_codes, as_floats
from ..core.context import FitContext
from ..core.contract import Pairs, Predictor, UserStates
from ..core.dataset import Batch
from ..core.parameters import estimator
from ..core.records import stored, stored_input
from ..core.rows import USER, opposite
from ..core.tables import Table
from .rating.base import Model
from .rating.bias_baseline import BiasBaseline, Biases
from .shared.levels import as_written
from .shared.subsets import without_muted

OFFSET_DAMPING = 4.0  # ratings
N_INNER_FOLDS = 4


class Regressor(Protocol):
    def fit(self, inputs: Floats, targets: Floats, /) -> object: ...

    def predict(self, inputs: Floats, /) -> ArrayLike: ...


class SurprisePrediction(Protocol):
    @property
    def est(self) -> float: ...


class SurpriseAlgorithm(Protocol):
    def fit(self, trainset: object, /) -> object: ...

    def predict(self, user: int, item: int, /, *, clip: bool) -> SurprisePrediction: ...


class SurpriseScores(Predictor):
    """Each row holds the number by which Surprise knows it, and an offset for what it lacks."""

    algorithm: SurpriseAlgorithm = stored("algorithm")
    mean: float = stored("mean")
    spread: float = stored("spread")

    def encode(self, batch: Batch, users: UserStates) -> Table:
        # A newcomer or a visitor starts as the blank row, whose number Surprise does not know.
        numbers = self.table(batch.side, users)["number"][batch.codes]
        ratings, other = batch.ratings, self.table(opposite(batch.side), users)
        newcomers = ratings.keep(np.repeat(numbers == 0, ratings.counts))
        unknown, known = np.zeros_like(newcomers.indices), other["number"][newcomers.indices]
        pairs = (unknown, known) if batch.side == USER else (known, unknown)
        errors = newcomers.values - self._estimates(*pairs) - other["offset"][newcomers.indices]
        offsets = newcomers.sums(errors) / (newcomers.sums() + OFFSET_DAMPING)
        return Table(number=numbers, offset=as_floats(offsets))

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        left, right = users[self].take(pairs.users), self.items.take(pairs.items)
        estimates = self._estimates(left["number"], right["number"])
        return as_floats(estimates + left["offset"] + right["offset"])

    def forgetting(self, side: int, codes: Codes) -> Self:
        raise ValueError("Surprise keeps its training ratings; fit the model again without them")

    def _estimates(self, users: Codes, items: Codes) -> Doubles:
        pairs = zip(users.tolist(), items.tolist(), strict=True)
        estimates = [self.algorithm.predict(user, item, clip=False).est for user, item in pairs]
        return (np.array(estimates, np.float64) - self.mean) / self.spread


@estimator
class SurpriseMember(Model):
    """An algorithm of Surprise, as a model of this library.

    Surprise cannot take a new history. A visitor, a new user or a new item gets its prediction for
    an unknown one, moved by their own mean error; a known one keeps what the fit gave it. Weights
    are ignored, except that a rating of weight 0 is left out.

    Parameters
    ----------
    algorithm : surprise.AlgoBase
        It is copied for each fit. Give it a seed of its own to make the fit repeatable.
    """

    algorithm: SurpriseAlgorithm

    def learn(self, context: FitContext) -> SurpriseScores:
        import surprise

        ratings, scale = without_muted(context.data.ratings()), context.scale
        values = as_written(ratings.values, scale)  # Surprise may cut 3.9999999 down to 3
        frame = pd.DataFrame({"user": ratings.owners(), "item": ratings.indices, "rating": values})
        data = surprise.Dataset.load_from_df(
            frame, surprise.Reader(rating_scale=(scale.low, scale.high))
        )
        algorithm = copy.deepcopy(self.algorithm)
        algorithm.fit(data.build_full_trainset())
        users, items = (
            Table(number=as_codes(np.arange(len(n)) * (n > 0)), offset=np.zeros(len(n), np.float32))
            for n in (ratings.counts, ratings.column_counts())
        )
        part = SurpriseScores(algorithm, scale.mean, scale.spread, items=items)
        context.users[part] = users
        return part


class RegressorScores(Predictor):
    baseline: Biases = stored_input("baseline")
    regressor: Regressor = stored("regressor")

    def encode(self, batch: Batch, users: UserStates) -> Table:
        bias = self.baseline.table(batch.side, users)["bias"][batch.codes]
        columns = [bias, np.log1p(batch.ratings.sums()), batch.features]
        return Table(inputs=as_floats(np.column_stack(columns)))

    def inputs_of(self, users: UserStates, pairs: Pairs) -> Floats:
        return np.hstack([users[self]["inputs"][pairs.users], self.items["inputs"][pairs.items]])

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        return as_floats(np.ravel(self.regressor.predict(self.inputs_of(users, pairs))))


@estimator
class SklearnMember(Model):
    """A regressor of scikit-learn, or any with its interface, as a model of this library.

    Its inputs are the user's bias, log count and encoded features, and then the item's. These
    come from a history, so visitors and new items are served like any other. It is trained on
    inputs computed without the rating to predict. Weights count in the inputs only, except that a
    rating of weight 0 is left out.

    Parameters
    ----------
    regressor : estimator
        It is cloned for each fit. Give it a seed of its own to make the fit repeatable.
    """

    regressor: Regressor

    def learn(self, context: FitContext) -> RegressorScores:
        ratings, inputs, targets = context.data.ratings(), [], []
        folds = context.rng(self.random_state).integers(N_INNER_FOLDS, size=len(ratings.indices))
        regressor = clone(self.regressor, safe=False)
        for fold in range(N_INNER_FOLDS):
            inner = context.for_fold(context.data.without_ratings(folds == fold))
            part, held = _encoded(inner, regressor), without_muted(ratings.keep(folds == fold))
            inputs.append(part.inputs_of(inner.complete(part), Pairs(held.owners(), held.indices)))
            targets.append(held.values)
        regressor.fit(np.concatenate(inputs), np.concatenate(targets))
        return _encoded(context, regressor)


def _encoded(context: FitContext, regressor: Regressor) -> RegressorScores:
    return context.encode_items(RegressorScores(context.learn(BiasBaseline()), regressor))
