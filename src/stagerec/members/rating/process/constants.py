"""The tuned constants of `GaussianProcess`."""

Prior = tuple[float, float]  # a parameter's start, and the spread of its log-normal prior

BIAS_PRIOR, COUNT_PRIOR, FEATURE_PRIOR = (0.06, 0.5), (0.06, 0.5), (0.05, 1.0)
HEIGHT_PRIOR, CONSTANT_PRIOR, NOISE_PRIOR = (0.55, 0.3), (0.02, 0.7), (0.3, 0.7)
# By time scale in seconds: a minute, an hour, a day and a season.
DRIFT_PRIORS = {60: (0.04, 1.0), 3600: (0.025, 1.0), 86_400: (0.012, 1.0), 10**7: (0.01, 1.0)}
N_FACTORS, N_COMPONENTS = 30, 32  # of the factors and of the embedding that the kernel sees
FACTORS_IN_MEAN = 0.7  # more would leave little but the factors' own overfit to model
SAMPLE_ROWS, SAMPLE_LENGTH, NEWTON_STEPS = 96, 48, 2  # to learn the kernel
ROWS_PER_SAMPLED = 5  # at least, so that the factors keep most of their ratings without the sample
SETTLED_COUNT = 300  # ratings beyond which a column's factors hardly depend on any one
RELIABLE_COUNT = 50  # ratings at which a column's factors are half reliable


def factor_and_embedding_priors(reliability: float) -> list[Prior]:
    """The inverse squared length scales of the factors and of the embedding.

    The less reliable the factors (from 1 down to 0), the more the embedding counts: a line fitted
    to validation error, from 0.2 to 2.8. The priors are tight because the likelihood would drop
    the embedding, which the factors have partly absorbed, while the error is lower with it.
    """
    return [(reliability**2, 0.15), (0.2 + 2.6 * (1 - reliability), 0.1)]
