"""The tuned constants of `HybridMF`."""

# The default regularization of each loss. A function gets that of the squared loss.
STRENGTHS = {
    "squared": 1.15,
    "epsilon_insensitive": 1.35,
    "soft_margin": 1.5,
    "logistic": 0.65,
    "ordinal": 2.8,
    "ndcg": 18.0,
}
L1_SHARE, GRAPH_SHARE = 0.25, 25.0  # the other default penalties, as multiples of that
ADAPTIVITY = -0.5
COUNT_FLOOR = 20.0  # added to each count, so that rows with few ratings stay well damped
FEATURE_DAMPING = 20.0  # in rows of average weight
FEATURE_SCALE = 2.5  # of a feature, per unit of spread in the weights on it
FALSE_ALARMS = 0.002  # the chance that a test accepts any column of a useless table
START, WARM_UP_ROUNDS = 0.1, 4  # the spread of the first item factors; rounds of squared loss

TOLERANCE, MAX_STEPS = 1e-3, 30  # of the bundle method
L1_THRESHOLD, L1_STEPS = 0.15, 12  # of ADMM: its soft threshold, which also sets its step
GRAPH_STEPS = 3  # of conjugate gradients in each round, which starts where the last one ended

HELD_SHARE = 0.1  # of the ratings, to calibrate scores on
GUESSED_SLOPE, SLOPE_DAMPING = 0.4, 20.0  # the guess counts for this many held-out ratings
LEAST_SLOPE = GUESSED_SLOPE / 10  # a positive one keeps each user's order
LEVEL_DAMPING = 3.0  # ratings
SOFTNESS = 0.05  # the share of the scale over which each end bends
