from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment

from stagerec.core.rows import Rows
from stagerec.core.scale import Scale
from stagerec.members.rating.hybrid import losses

STARS = Scale(mean=0, spread=1, low=0, high=5, weight_unit=1, declared=True, liked=4)


def random_rows(loss, lengths, seed, levels=6, weighted=False):
    """Labelled rows, and scores of varied spread of which some are tied."""
    rng = np.random.default_rng(seed)
    n = sum(lengths)
    values = rng.integers(levels, size=n) if levels else rng.uniform(0, 5, n)
    rows = Rows(
        np.cumsum([0, *lengths], dtype=np.int32),
        np.arange(n, dtype=np.int32),
        values.astype(np.float32),
        n,
        rng.uniform(0.1, 3, n).astype(np.float32) if weighted else None,
    )
    scores = rng.standard_normal(n) * np.repeat(10 ** rng.uniform(-2, 1, len(lengths)), lengths)
    scores = np.where(rng.random(n) < 0.3, scores.round(), scores)
    return loss.labelled(rows), scores.astype(np.float32)


def spans(rows):
    return map(slice, rows.indptr[:-1], rows.indptr[1:])


def ndcg_terms(gain, scores, k):
    """The value of putting item j at position t, and the constant that completes the loss."""
    positions = np.arange(len(gain))
    discount, decay = (positions < k) / np.log2(positions + 2), (positions + 1) ** -0.25
    reference = np.array([decay[gain == g].mean() for g in gain])
    values = np.outer(decay, scores) - np.outer(discount, gain) / (discount @ gain)
    return values, 1 - reference @ scores


@pytest.mark.parametrize("levels", [2, 6, None])
@pytest.mark.parametrize("row_weight", ["ratings", "equal", "pairs"])
def test_ordinal_equals_the_sum_over_all_pairs(levels, row_weight):
    loss = losses.Ordinal(row_weight)
    rows, scores = random_rows(loss, [*range(40), 0, 257], 0, levels, weighted=True)
    values, slopes = loss(rows, scores)
    for row, span in enumerate(spans(rows)):
        y, f, w = (a[span].astype(float) for a in (rows.values, scores, rows.weights))
        pairs = np.outer(w, w) * (y[:, None] > y)
        total = pairs.sum() or 1
        scale = {"ratings": w.sum() / total, "equal": 1 / total, "pairs": 1}[row_weight]
        shortfall = 1 - f[:, None] + f
        costs = scale * pairs * (y[:, None] - y) * (shortfall > 0)
        assert_allclose(values[row], (costs * shortfall).sum(), rtol=1e-6, atol=1e-9)
        assert_allclose(slopes[span], costs.sum(0) - costs.sum(1), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("k", [1, 3, 10])
def test_ndcg_equals_the_maximum_over_all_permutations(k):
    loss = losses.Ndcg(k, STARS)
    rows, scores = random_rows(loss, list(range(7)) * 12, k)
    values, slopes = loss(rows, scores)
    for row, span in enumerate(spans(rows)):
        gain, m = rows.values[span].astype(float), span.stop - span.start
        if not gain.any():
            assert values[row] == 0
            assert not slopes[span].any()
            continue
        terms, constant = ndcg_terms(gain, scores[span], k)
        best = terms[np.arange(m), list(permutations(range(m)))].sum(axis=1).max()
        assert_allclose(values[row] / m, best + constant, atol=1e-9)


@pytest.mark.parametrize("levels", [6, None])
def test_ndcg_equals_a_general_assignment_solver_and_deals_out_long_rows(levels):
    loss = losses.Ndcg(10, STARS)
    rows, scores = random_rows(loss, [*range(8, 70), 129, 300], 1, levels)
    values, _ = loss(rows, scores)
    for row, span in enumerate(spans(rows)):
        gain, f = rows.values[span].astype(float), scores[span]
        n_lists, found = -(-len(f) // losses.LONGEST_LIST), []
        for first in range(n_lists):
            terms, constant = ndcg_terms(gain[first::n_lists], f[first::n_lists], 10)
            found.append(terms[linear_sum_assignment(terms, maximize=True)].sum() + constant)
        assert_allclose(values[row] / len(f), np.mean(found), atol=1e-8)


def test_ndcg_loss_bounds_the_true_regret():
    loss = losses.Ndcg(10, STARS)
    rows, scores = random_rows(loss, [30] * 100, 2)
    gain, discount = rows.values.reshape(100, 30), 1 / np.log2(np.arange(10) + 2)
    ranked = np.take_along_axis(gain, np.argsort(-scores.reshape(100, 30)), 1)
    regret = 1 - ranked[:, :10] @ discount / (gain[:, :10] @ discount)
    assert (loss(rows, scores)[0] / 30 >= regret - 1e-6).all()


@pytest.mark.parametrize(
    "loss",
    [
        losses.EpsilonInsensitive(0.3),
        losses.SoftMargin(3, 2.5),
        losses.Logistic(3, 2.5),
        losses.Ordinal("ratings"),
        losses.Ndcg(3, STARS),
    ],
    ids=lambda loss: type(loss).__name__,
)
def test_gradients_match_finite_differences(loss):
    rows, _ = random_rows(loss, [6, 9, 0, 4], 3, weighted=True)
    scores = (2 * np.random.default_rng(0).standard_normal(19)).astype(np.float32)
    steps = np.eye(19, dtype=np.float32) / 1024
    numeric = [512 * (loss(rows, scores + h)[0] - loss(rows, scores - h)[0]).sum() for h in steps]
    assert_allclose(loss(rows, scores)[1], numeric, atol=5e-3)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (losses.EpsilonInsensitive(0.5), 3 + 0),
        (losses.SoftMargin(4, 3), 3 * 0.5 + 2.25),
        (losses.Logistic(4, 3), 3 * np.log1p(np.exp(-0.5)) + np.log1p(np.exp(1.25))),
    ],
)
def test_element_losses_by_hand(loss, expected):
    rows = loss.labelled(Rows(np.int32([0, 2]), np.int32([0, 1]), np.float32([4, 1]), 2))
    assert_allclose(loss(rows, np.float32([0.5, 1.25]))[0], [expected], rtol=1e-6)


def test_gains_are_literal_on_star_scales_and_bounded_on_others():
    assert_allclose(losses.gains(np.array([0.5, 3, 10]), 0.5, 10), [2**0.5 - 1, 7, 1023])
    assert_allclose(losses.gains(np.array([0.0, 50, 100]), 0, 100), [1, 7, 31])
    assert_allclose(losses.gains(np.array([-1.0, 0, 1]), -1, 1), [1, 7, 31])
