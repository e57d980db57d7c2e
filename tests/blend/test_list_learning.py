"""The listwise loss, its stages and the hold-out that they learn from."""

from dataclasses import replace

import numpy as np
import pytest
from contexts import context_of
from scipy import sparse
from scipy.optimize import approx_fprime, minimize
from scipy.special import softmax

import stagerec as sr
from stagerec.blend.lists.examples import Examples
from stagerec.blend.lists.holdout import ListHoldOut
from stagerec.blend.lists.induction import learn_weights
from stagerec.blend.lists.inputs import Inputs
from stagerec.blend.lists.loss import USUAL_CHANCE, ListLoss, Lists, constant_weights
from stagerec.blend.lists.triangles import TrianglePairs
from stagerec.core.padding import padded
from stagerec.core.rows import Rows

RNG = np.random.default_rng(0)
LENGTHS = RNG.integers(1, 9, 30).astype(np.int32)
N = LENGTHS.sum()
LISTS = Lists(LENGTHS, np.float32(RNG.random(N) * (RNG.random(N) < 0.3)), RNG.random(N, np.float32))
TERMS = RNG.standard_normal((N, 3), np.float32)


def plain_loss(scores):
    parts = np.split(scores + LISTS.offsets, LISTS.starts[1:-1])
    chances = np.concatenate([softmax(part) for part in parts])
    return LISTS.gains @ (1 - (chances / USUAL_CHANCE) ** 0.25) * 4


def test_the_loss_and_its_gradient_equal_the_formula():
    found = LISTS.evaluate(TERMS[:, 0])
    assert found.losses.sum() == pytest.approx(plain_loss(TERMS[:, 0]), rel=1e-5)
    slopes = approx_fprime(TERMS[:, 0].astype(float), plain_loss, 1e-6)
    np.testing.assert_allclose(found.gradients, -slopes, atol=1e-4)


def test_constant_weights_reach_the_minimum():
    prior = np.float32([3, -3, 0])

    def penalized(weights):
        return plain_loss(TERMS @ weights) + np.sum((weights - prior) ** 2)

    found = constant_weights([(LISTS, TERMS.T)], prior, 2.0)
    assert penalized(found) < minimize(penalized, prior.astype(float)).fun + 0.5
    assert penalized(found) < penalized(prior) - 5


def test_histogram_sums_equal_sums_over_the_training_rows():
    loss = ListLoss(LISTS, TERMS.T, padded(TERMS[: LISTS.starts[20]]), TERMS[:, 0], n_training=20)
    pairs = TrianglePairs(RNG.integers(16, size=(3, N), dtype=np.uint8), np.int32([[0, 1], [2, 0]]))
    gradients, curvatures = loss.found.gradients, loss.found.curvatures
    numerators, denominators = pairs.sums(loss)
    heights = np.array([pairs.feature(k) for k in range(len(numerators))])
    heights[:, LISTS.starts[20] :] = 0
    np.testing.assert_allclose(numerators, heights * gradients @ TERMS, atol=1e-4)
    np.testing.assert_allclose(denominators, heights**2 * curvatures @ TERMS**2, atol=1e-4)


def test_induced_weights_find_which_term_holds_where():
    rng, shape, names = np.random.default_rng(0), (3000, 10), ["a", "b", "activity"]
    values = rng.standard_normal((3, *shape), np.float32)
    values[2] = values[2, :, :1]
    truth = 3 * np.where(values[2] > 0, values[0], values[1])
    gains = np.float32(np.eye(10)[(truth + rng.gumbel(size=shape)).argmax(axis=1)])
    lists = Lists(np.full(3000, 10, np.int32), gains.ravel(), np.zeros(gains.size, np.float32))
    known = np.ones(3000, bool)
    examples = Examples(names, 2, values.reshape(3, -1), lists, np.arange(3000), known)
    induced, inputs = learn_weights([examples], 60, rng), Inputs(names, values, 2, gains >= 0)
    constant_hits, induced_hits = (
        np.mean(weights.log_odds(inputs, known).argmax(axis=1) == truth.argmax(axis=1))
        for weights in (replace(induced, stages=None), induced)
    )
    assert constant_hits < 0.55 < 0.8 < induced_hits
    assert "[activity]" in induced.stage_table()["where"][1]


@pytest.mark.parametrize("sequential", [True, False])
@pytest.mark.parametrize("repeats", [0, 0.3])
def test_no_answer_is_in_its_fold_or_in_its_history(sequential, repeats):
    events = sr.datasets.make_interactions(200, 100, 3000, repeats=repeats).to_frame()
    events["timestamp"] //= 200  # makes baskets
    data = context_of(events.drop_duplicates()).data
    # Each event's gain is its own number, so an answer says which event it is.
    numbers = np.arange(1, len(data.log.indices) + 1, dtype=np.float32)
    data = replace(data, log=replace(data.log, quantities=numbers))
    folds = ListHoldOut(sequential, bool(repeats), 600, 3).folds(data, numbers, RNG)
    assert len(folds) > 1
    for fold in folds:
        histories, _, answers = fold.ask(fold.questions)
        asked = histories.events
        assert answers.counts.min() >= 1
        assert (asked.counts == 0).any()
        assert not np.isin(answers.values, fold.training_data().log.quantities).any()
        assert not np.isin(
            answers.owners() * 10**4 + answers.values.astype(int),
            asked.owners() * 10**4 + asked.quantities.astype(int),
        ).any()
        if sequential:
            times = data.log.times[answers.values.astype(int) - 1]
            assert not (times <= asked.time_range()[1][answers.owners()]).any()


def test_a_hidden_item_stays_among_what_its_users_have_seen():
    events = sr.datasets.make_interactions(200, 100, 3000)
    data = context_of(events).data
    data = replace(data, item_content=Rows.from_matrix(sparse.csr_array(np.ones((101, 1)))))
    gains = np.ones(len(data.log.indices), np.float32)
    (fold,) = ListHoldOut(True, False, 200, 1).folds(data, gains, np.random.default_rng(0))
    histories, earlier, _ = fold.ask(fold.questions)
    assert not fold.hidden_items[fold.training_data().log.indices].any()
    assert not fold.hidden_items[histories.events.indices].any()
    assert fold.hidden_items[earlier.indices].any()
