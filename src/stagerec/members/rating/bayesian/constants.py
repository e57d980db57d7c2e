"""The tuned constants of `BayesianMF`."""

DENSE_RANK, SPARSE_RANK = 30, 14  # with the bias and the target, these fill whole vector registers
BURN_IN = 0.15  # share of the sweeps
N_WINDOWS = 4
# Adler's overrelaxation: each draw lands opposite the last, which halves the random walk.
RELAXATION = -0.5

# A fold runs this share of the sweeps, but at least this many, on this many ratings in all.
FOLD_SHARE, FOLD_SWEEPS, FOLD_RATINGS = 0.25, 10, 1_000_000

NOISE_SHAPES = (10.0, 40.0)  # Gamma priors on each user's and each item's noise precision
EMBEDDING_DAMPING = 5.0  # ratings
NEWCOMER_SHARE = 0.02  # of future ratings, assumed to go to typical users or items not yet seen

START_SPREAD, START_BIAS_DAMPING = 0.1, 5.0
START_PRECISION, START_NOISE_PRECISION = 20.0, 1.6
