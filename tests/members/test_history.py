import pytest

import stagerec as sr

RATINGS = sr.datasets.make_ratings(100, 60, 1500)


@pytest.mark.parametrize(
    ("model", "n_steps"),
    [
        (sr.RegularizedSVD(n_epochs=30), 30),
        (sr.NMF(n_epochs=30), 30),
        (sr.PMF(n_rounds=9), 9),
        (sr.NonlinearPMF(n_epochs=7), 7),
        (sr.HybridMF(n_rounds=6), 6),
    ],
)
def test_the_history_ends_at_the_training_error(model, n_steps, tmp_path):
    errors = model.fit(RATINGS).history_["train_rmse"]
    assert list(errors.index) == list(range(1, n_steps + 1))
    assert errors.nunique() == n_steps
    assert errors.iloc[-1] == pytest.approx(-model.score(RATINGS), abs=0.04)
    model.save(tmp_path / "model")
    assert sr.load(tmp_path / "model").history_.equals(model.history_)


@pytest.mark.parametrize("likelihood", ["ordinal", "gaussian"])
def test_a_chain_settles_near_the_training_error(likelihood):
    model = sr.BayesianMF(n_sweeps=60, likelihood=likelihood, random_state=0).fit(RATINGS)
    errors = model.history_["train_rmse"]
    assert len(errors) == 60
    assert errors[30:].mean() == pytest.approx(-model.score(RATINGS), abs=0.05)


def test_a_ranking_loss_is_judged_by_its_order():
    errors = sr.HybridMF(loss="ordinal", random_state=0).fit(RATINGS).history_["train_rmse"]
    assert 0 < errors.iloc[-1] < -sr.UserAverage().fit(RATINGS).score(RATINGS)
