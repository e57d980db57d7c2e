"""Ratings, y and features each keep their own place in `fit`."""

import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline

import stagerec as sr

FRAME = sr.datasets.make_ratings(60, 40, 900).to_frame()
USERS, ITEMS = sr.datasets.make_features(60, 40)
X, Y = FRAME.drop(columns="rating"), FRAME["rating"]


def model():
    return sr.BayesianMF(3, 5, random_state=0)


def assert_fitted_alike(fitted, *features):
    assert_array_equal(fitted.predict(X), model().fit(FRAME, *features).predict(X))


@pytest.mark.parametrize(
    "y", [Y, Y.to_numpy(), Y.tolist(), Y.to_frame()], ids=lambda y: type(y).__name__
)
def test_y_is_taken_by_position_and_by_name(y):
    assert_fitted_alike(model().fit(X, y))
    assert_fitted_alike(model().fit(X, y=y, user_features=USERS), USERS)


def test_y_may_repeat_the_rating_column():
    assert_fitted_alike(model().fit(FRAME, Y))


def test_a_series_of_features_as_long_as_the_ratings_is_not_taken_for_them():
    one_each, ages = FRAME.drop_duplicates("user").reset_index(drop=True), USERS["age"]
    assert len(one_each) == len(ages)
    for fitted in (model().fit(one_each, user_features=ages), model().fit(one_each, ages)):
        assert fitted.predict(one_each).max() <= 5
        assert fitted.state_.schema.user_encoder.names[0] == "age"


def test_features_pass_through_a_pipeline_and_a_search():
    pipeline = Pipeline([("model", model())])
    pipeline.fit(X, Y, model__user_features=USERS, model__item_features=ITEMS)
    assert_fitted_alike(pipeline, USERS, ITEMS)
    search = GridSearchCV(model(), {"rank": [3]}, cv=KFold(2, shuffle=True), error_score="raise")
    assert_fitted_alike(search.fit(X, Y, user_features=USERS), USERS)
    assert_fitted_alike(search.fit(FRAME, user_features=USERS), USERS)


def test_a_step_inside_a_search_may_fit_a_sparse_matrix_of_its_own():
    class ByMatrix(sr.BiasBaseline):
        def fit(self, pairs, y):
            return super().fit(sparse.csr_array((y, (pairs["user"], pairs["item"]))))

    search = GridSearchCV(ByMatrix(), {}, cv=KFold(2, shuffle=True, random_state=0)).fit(X, Y)
    assert -search.best_score_ < Y.std()


def test_rating_models_are_regressors():
    assert is_regressor(model())
