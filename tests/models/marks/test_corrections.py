import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import logit

from milrun.models.marks.corrections import UNANSWERED, Corrections, Likeness, OddsScale, covariance

PROBABILITIES = OddsScale(np.array([0.5]), None)


def test_the_errors_are_the_mode_that_a_general_optimiser_finds():
    random = np.random.default_rng(0)
    X, scores, is_key = (
        random.normal(size=(12, 3)),
        random.random((12, 1)) ** 9,
        random.integers(0, 2, (12, 1)),
    )
    likeness = Likeness.fit(X)
    shifts, answers = Corrections.fit(likeness, PROBABILITIES, X, scores, is_key).effects(X, scores)
    points, odds = likeness.points(X), logit(scores[:, 0].clip(1e-7))
    precision = np.linalg.inv(covariance(likeness.distances(points, points), odds, odds))
    signs = 2 * is_key[:, 0] - 1
    best = optimize.minimize(
        lambda errors: errors @ precision @ errors / 2 + np.logaddexp(0, -signs * (odds + errors)).sum(),
        np.zeros(12),
    )
    np.testing.assert_allclose(shifts[:, 0], best.x, atol=1e-3)
    np.testing.assert_array_equal(answers, is_key)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_answer_holds_for_copies_unless_they_are_empty_or_disputed(form):
    X = np.eye(4)[[0, 1, 1, 2, 3]] * np.array([[1], [1], [1], [0], [1]])
    scores, answers = np.full((5, 1), 0.5), np.array([[1], [1], [0], [1]])
    corrections = Corrections.fit(Likeness.fit(form(X)), PROBABILITIES, form(X[:4]), scores[:4], answers)
    assert corrections.effects(form(X), scores)[1].ravel().tolist() == [1, *[UNANSWERED] * 4]


def test_scores_stay_on_the_models_own_scale():
    scores = np.array([[-30.0], [10.0], [50.0], [90.0]])
    scale = OddsScale.fit(scores, np.array([20.0]))
    moved = scale.moved(scores, np.array([[0], [1], [0], [0]]), np.array([[1], [-1], [-1], [0]]))[:, 0]
    assert moved[0] > 90 and moved[3] < -30
    assert moved[1:3].tolist() == [10 + scores.std() / 2, 50]
