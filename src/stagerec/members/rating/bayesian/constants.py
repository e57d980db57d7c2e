"""The tuned constants of `BayesianMF`."""

DENSE_RANK, SPARSE_RANK = 30, 14  # with the bias and the target, these fill whole vector registers
BURN_IN = 0.15  # share of the sweeps
# A fold runs this share of the sweeps, but no fewer than the chain takes to settle.
FOLD_SHARE, FOLD_SWEEPS = 0.2, 20
SMALL_FOLD_SHARE, SMALL = 0.4, 150_000  # with fewer ratings, a short chain's noise misleads weights
WINDOW_SWEEPS, LEAST_WINDOWS = 30, 4  # factors rotate, which blurs a longer window's average
WINDOW_COLUMNS, WINDOW_CELLS = 2000, 100_000_000  # of all windows together, at most
# Adler's overrelaxation: each draw lands opposite the last, which shortens the random walk.
RELAXATION = -0.8

NOISE_SHAPES = (14.0, 25.0)  # Gamma priors on each user's and each item's noise precision
EMBEDDING_DAMPING = 2.0  # ratings
LEAST_POOLED = 200  # rows with one rating; fewer could not tell what such rows are like
MAX_REPEATS = 300  # of one pair of the chain's rows
MAX_USER_RATINGS = 4096  # in the chain, so that no one user sets the priors

# The ordinal likelihood.
LEAST_PER_LEVEL = 20  # ratings on average; with fewer, the values may be levels by accident
WIDTH_CONCENTRATION = 10.0  # the Gamma shape of users' level widths, which vary by 1 / sqrt of it
WIDTH_SHAPE, WIDTH_RATE = 2.0, 2.0  # the Gamma prior of a typical width
JITTER = 0.3  # of the antithetic draws of latent values; 1 makes them independent
N_PLAIN_DRAWS = 3  # independent ones at the start, whose values lie mid-level
LEVEL_INFORMATION = 0.6  # what a level tells of a row, as a share of what a known value would
FOLD_IN_ROUNDS = 4
# A folded row is solved against the other side's means, which hide its doubt and may have been
# fitted to these very ratings. They are discounted by this much for each unit of that doubt.
FOLD_IN_CAUTION = 0.05

# The ridge regression from features to rows without ratings.
FIRST_PENALTY, PENALTY_RANGE, EVIDENCE_ROUNDS = 20.0, (1.0, 1e7), 12

# Where the chain starts.
SETTLING_ROUNDS, RANDOM_SETTLING_ROUNDS = 1, 3  # of least squares, with and without an embedding
START_SPREAD, START_BIAS_DAMPING = 0.3, 5.0
START_PRECISION, START_BIAS_PRECISION, START_PENALTY = 10.0, 6.0, 100.0
START_NOISE_PRECISION = 2.5
