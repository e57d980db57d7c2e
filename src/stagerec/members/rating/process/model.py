"""`GaussianProcess`: what its vectors hold, and how its kernel is learned."""

from dataclasses import replace

import numpy as np

from ....core.arrays import Doubles, Floats
from ....core.parameters import checked, choice, estimator, whole
from ....core.part import Tables
from ....core.rows import Rows
from ....core.training import SIDE_NAMES, Batch, Pairs, TrainingSet
from ....model import Model
from ...shared.linalg import pair_products
from ...shared.process_rows import Covariance, capped, predict_processes, solve_processes
from ..bayesian.model import BayesianMF
from .evidence import Sample, learn

Prior = tuple[float, float]  # a parameter's start, and the spread of its log-normal prior
BIAS_PRIOR, COUNT_PRIOR, FEATURE_PRIOR = (0.06, 0.5), (0.06, 0.5), (0.05, 1.0)
HEIGHT_PRIOR, CONSTANT_PRIOR, NOISE_PRIOR = (0.55, 0.3), (0.02, 0.7), (0.3, 0.7)
DRIFT_PRIORS = {60: (0.04, 1.0), 3600: (0.025, 1.0), 86_400: (0.012, 1.0), 10**7: (0.01, 1.0)}
N_FACTORS, N_COMPONENTS = 30, 32  # of the factors and of the embedding that the kernel sees
SAMPLE_ROWS, SAMPLE_LENGTH = 96, 48
TASTE_IN_MEAN = 0.45  # more would leave little but the factors' own overfit to model


@estimator
class GaussianProcess(Model):
    """One Gaussian process per user over vectors that describe the items, or the reverse.

    An item's vector joins its factors and bias from a `BayesianMF`, an embedding of who rated
    it, its log count and its features. The kernel is `a * exp(-distance) + b`, plus, with
    timestamps, terms that correlate ratings given within a minute, an hour, a day and a season.
    Amplitudes, length scales and noise are learned by marginal likelihood.

    Parameters
    ----------
    side : {"user", "item"}
        Who gets a process each.
    factors : BayesianMF, optional
        Supplies the vectors. A blend fits it once if an equal model is among its members.
    max_row : int, default 2048
        Longer rows are thinned to this many ratings, since the cost is quadratic in them.
    """

    side: str = choice(*SIDE_NAMES)
    factors: BayesianMF | None = checked(None, lambda x: isinstance(x, BayesianMF), "a BayesianMF")
    max_row: int = whole(2048, 1, 16_384)

    @property
    def _own(self) -> int:
        return SIDE_NAMES.index(self.side)

    def _fit(self, data: TrainingSet) -> None:
        factors = self.factors or BayesianMF(random_state=self.random_state)
        self.factors_ = factors._fitted_to(data)
        columns = data.batch(1 - self._own)
        blocks = self._blocks(columns, self._factors(columns.side))
        share = (columns.rows.counts / data.n_ratings).astype(np.float32)
        self.centres_ = [share @ block for block in blocks]
        variances = [share @ (b - c) ** 2 for b, c in zip(blocks, self.centres_, strict=True)]
        # Strong directions of taste count for more still; each block has unit mean square.
        emphases = [v**0.5 if k < 2 else np.ones_like(v) for k, v in enumerate(variances)]
        self.scales_ = [
            e / np.sqrt(v @ e**2 + np.float32(1e-9))
            for v, e in zip(variances, emphases, strict=True)
        ]
        # The fewer ratings a column has, the less its factors are worth beside its embedding.
        # These priors are tight because the likelihood would drop the embedding, which the
        # factors have partly absorbed, while validation error is lower with it.
        trust = float(share @ (columns.rows.counts / (columns.rows.counts + 50)))
        taste, audience = (trust**2, 0.15), (2.8 - 2.6 * trust, 0.1)
        priors = [taste, audience, BIAS_PRIOR, COUNT_PRIOR, FEATURE_PRIOR][: len(blocks)]
        self._learn_kernel(priors, {} if data.by_user.times is None else DRIFT_PRIORS)
        self._fit_side(1 - self._own)
        self._fit_side(self._own)

    def _learn_kernel(self, blocks: list[Prior], drifts: dict[int, Prior]) -> None:
        priors = [*blocks, HEIGHT_PRIOR, CONSTANT_PRIOR, *drifts.values()]
        start, spread = np.transpose([*priors, NOISE_PRIOR])
        seconds = np.array(list(drifts), np.float64)
        learned = learn(self._sample(seconds), start, spread).tolist()
        self.scales_ = [s * x**0.5 for s, x in zip(self.scales_, learned, strict=False)]
        height, constant, *amplitudes, self.noise_ = learned[len(blocks) :]
        rates = np.column_stack([amplitudes, 1 / seconds]).astype(np.float32)
        self.covariance_ = Covariance(height, constant, drifts=rates)

    def _sample(self, seconds: Doubles) -> Sample:
        """Some rows, with their columns' factors fitted again without them.

        Factors that have seen a rating would explain it too well.
        """
        data, own, other = self.data_, self._own, 1 - self._own
        lengths = np.minimum(data.counts(own), SAMPLE_LENGTH)
        n = int(np.clip(np.count_nonzero(lengths) // 5, 1, SAMPLE_ROWS))
        codes = np.sort(self._rng().choice(len(lengths), n, False, lengths / lengths.sum()))
        rows = capped(data.rows(own).take(codes), SAMPLE_LENGTH)
        used, local = np.unique(rows.indices, return_inverse=True)
        columns = Batch(other, used, data.rows(other).take(used), data.features[other][used])
        weights = np.isin(columns.rows.indices, codes, invert=True).astype(np.float32)
        weights *= 1 if columns.rows.weights is None else columns.rows.weights
        unseen = replace(columns, rows=replace(columns.rows, weights=weights))
        factors = self.factors_._fit_rows(unseen)["factors"]
        biases = factors[local, other - 2] + self._factors(own)[codes, own - 2][rows.owners()]
        noise = self._noise(rows) / (1 if rows.weights is None else rows.weights + 1e-6)
        blocks = [block[local] for block in self._scaled_blocks(columns, factors)]
        return Sample.of(rows.with_values(rows.values - biases), blocks, noise, seconds)

    def _fit_rows(self, batch: Batch) -> Tables:
        factors = self._factors(batch.side)[batch.codes]
        if batch.side != self._own:
            vectors = np.hstack(self._scaled_blocks(batch, factors))
            factors[:, :-2] *= TASTE_IN_MEAN
            return {"vectors": vectors, "mean": factors}
        other, rows = self.tables_[1 - batch.side], capped(batch.rows, self.max_row)
        means = pair_products(factors, other["mean"], rows.owners(), rows.indices)
        rows, noise = rows.with_values(rows.values - means), self.noise_ * self._noise(rows)
        self.support_ = other["vectors"]  # kept apart, since visitors replace the user tables
        return {"solved": solve_processes(rows, self.support_, self.covariance_, noise)}

    def _predict(self, pairs: Pairs) -> Floats:
        own, other = self.tables_[self._own], self.tables_[1 - self._own]
        rows, columns = pairs.codes(self._own), pairs.codes(1 - self._own)
        means = pair_products(self._factors(self._own), other["mean"], rows, columns)
        return means + predict_processes(
            own["solved"],
            self.support_,
            self.covariance_,
            rows,
            columns,
            pairs.times,
            other["vectors"],
        )

    def _scores(self, pairs: Pairs) -> Floats:
        scores = self._predict(pairs)  # all at once, so that each row is gathered only once
        self._check_finite(scores)
        return scores

    def _factors(self, side: int) -> Floats:
        factors: Floats = self.factors_.tables_[side]["factors"]
        return factors

    def _noise(self, rows: Rows) -> Floats:
        noise: Floats = self.factors_.tables_[1 - self._own]["noise"] ** 2
        return noise.take(rows.indices)

    def _blocks(self, batch: Batch, factors: Floats) -> list[Floats]:
        """Taste, audience, bias, log count and features; a block may have no columns."""
        history = self.factors_._history(batch)[:, 1 : 1 + N_COMPONENTS]
        return [
            factors[:, :-2][:, :N_FACTORS],
            history / (np.linalg.norm(history, axis=1, keepdims=True) + 1e-9),
            factors[:, [batch.side - 2]],
            np.log1p(batch.rows.counts, dtype=np.float32)[:, None],
            *([batch.features] if batch.features.shape[1] else []),
        ]

    def _scaled_blocks(self, batch: Batch, factors: Floats) -> list[Floats]:
        blocks = zip(self._blocks(batch, factors), self.centres_, self.scales_, strict=True)
        return [(block - centre) * scale for block, centre, scale in blocks]
