"""The tuned constants of `NonlinearPMF`."""

FIRST_VARIANCES = (0.4, 0.15, 0.6)  # radial term, constant term, noise
LEAST_NOISE = 0.01  # keeps every covariance invertible in single precision
MOST_VARIANCE = 10.0
START = 0.03  # the spread of the first vectors
PIECE = 48  # longer rows are cut up at random, since a row's cost is cubic in its length
MIN_STEPS, RATINGS_PER_STEP = 4, 200_000  # in one epoch
MEAN_DECAY, SQUARE_DECAY = 0.8, 0.95  # of Adam's moments
