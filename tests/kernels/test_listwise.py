"""The softmax losses against SciPy and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import softmax

from stagerec._kernels import listwise

STARTS = np.int32([0, 1, 6, 22, 75])
FIRST_HITS, HITS = np.int32([0, 1, 1, 4, 6]), np.int32([0, 6, 9, 21, 30, 74])
GAINS, USUAL_CHANCE = np.float32([1, 0.5, 2, 1, 1, 3]), 0.05


def plain_chances(scores):
    return np.concatenate([softmax(part) for part in np.split(scores, STARTS[1:-1])])


def plain_pulls(scores):
    return GAINS * (plain_chances(scores)[HITS] / USUAL_CHANCE) ** 0.25


def by_list(of_hits):
    return np.array([part.sum() for part in np.split(of_hits, FIRST_HITS[1:-1])])


@pytest.mark.parametrize("offset", [0, 500, -500])
def test_softmax_loss_and_its_derivatives(offset):
    given = np.float32(np.random.default_rng(0).normal(offset, 2, 75))
    (chances, gradients, curvatures), losses = np.empty((3, 75), np.float32), np.empty(4, "f")
    listwise.softmax_loss(
        STARTS, given, FIRST_HITS, HITS, GAINS, USUAL_CHANCE, chances, gradients, curvatures, losses
    )

    scores = given.astype(float) - offset
    pulls = plain_pulls(scores)
    assert_allclose(chances, plain_chances(scores), rtol=1e-4)
    assert_allclose(losses, by_list(4 * (GAINS - pulls)), atol=1e-3)
    assert_allclose(gradients, approx_fprime(scores, lambda x: 4 * plain_pulls(x).sum()), atol=1e-4)
    assert_allclose(curvatures, np.repeat(by_list(pulls), np.diff(STARTS)) * chances, rtol=1e-4)


@pytest.mark.parametrize("n_negatives", [1, 16, 37])
def test_sampled_softmax_equals_a_softmax_with_the_target(n_negatives):
    logits = np.float32(np.random.default_rng(0).normal(100, 5, (9, 1 + n_negatives)))
    negatives, misses = logits[:, 1:].copy(), np.empty(9, np.float32)
    listwise.sampled_softmax(logits[:, 0].copy(), negatives, misses)
    expected = softmax(logits.astype(float), axis=1)
    assert_allclose(negatives, expected[:, 1:], rtol=1e-4, atol=1e-12)
    assert_allclose(misses, 1 - expected[:, 0], rtol=1e-4, atol=1e-12)
