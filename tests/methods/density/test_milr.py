import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from milrun.methods import MILR

RNG = np.random.default_rng(0)
Y = np.array([0, 1, 1] * 10)
BAGS = [RNG.normal(0.7 * label, size=(RNG.integers(1, 6), 3)) for label in Y]
POOLINGS = {
    "noisy-or": lambda p: 1 - np.prod(1 - p),
    "softmax": lambda p: np.average(p, weights=np.exp(3 * p)),
}


@pytest.mark.parametrize("pooling", POOLINGS)
def test_the_loss_and_its_gradient(pooling):
    model = MILR(pooling=pooling, sharpness=3, penalty=0.3, class_weight={0: 2}, scaling="none")
    train, theta = model._training_set(BAGS, Y), np.array([0.5, -1, 2, -0.7])

    def loss(theta):
        p = np.array([POOLINGS[pooling](expit(bag @ theta[:3] + theta[3])) for bag in BAGS])
        return -np.where(Y, np.log(p), 2 * np.log(1 - p)).sum() + 0.3 * theta[:3] @ theta[:3]

    value, gradient = model._objective(theta, train, np.arange(3))
    assert value == pytest.approx(loss(theta))
    assert gradient == pytest.approx(approx_fprime(theta, loss, 1e-6), rel=1e-4)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_one_instance_bags_give_logistic_regression(pooling):
    X = np.array([bag[0] for bag in BAGS])
    ours = MILR(pooling=pooling, penalty=0.5, scaling="none", tol=1e-12).fit(X[:, None], Y)
    theirs = LogisticRegression(C=1.0, tol=1e-10).fit(X, Y)
    assert ours.decision_function(X[:, None]) == pytest.approx(theirs.decision_function(X), abs=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pooling", POOLINGS)
def test_huge_bags_and_far_instances_keep_finite_scores(pooling):
    model = MILR(pooling=pooling).fit(BAGS, Y)
    scores = model.decision_function([np.full((1, 3), -1e9), np.full((1, 3), 1e9), np.zeros((100_000, 3))])
    assert np.isfinite(scores).all()
    assert scores[0] < 0 < scores[1]


@pytest.mark.parametrize(("size", "keys"), [(300, 10), (500, 1)])
def test_a_few_keys_make_a_large_bag_positive(size, keys):
    y, (bags, new_bags) = np.arange(60) % 2, np.random.default_rng(0).normal(size=(2, 60, size, 8))
    for each in (bags, new_bags):
        each[y == 1, :keys] += 4
    assert MILR().fit(bags, y).score(new_bags, y) == 1


def test_the_sharpness_follows_each_bags_size():
    model = MILR(scaling="none").fit(BAGS, Y)
    for size, alpha in [(2, 3), (50, np.log(200))]:
        bag = np.random.default_rng(size).normal(size=(size, 3))
        p = expit(bag @ model.coef_ + model.intercept_)
        assert model.predict_proba([bag])[0, 1] == pytest.approx(np.average(p, weights=np.exp(alpha * p)))


@pytest.mark.parametrize("scaling", ["standard", "none"])
def test_the_origin_of_sparse_features_changes_nothing(scaling):
    far = [sparse.csr_array(bag + np.array([0, 5e4, -2e3])) for bag in BAGS]
    expected = MILR(scaling=scaling).fit(BAGS, Y).decision_function(BAGS)
    assert MILR(scaling=scaling).fit(far, Y).decision_function(far) == pytest.approx(expected, abs=1e-3)


def test_warns_when_cut_short():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        MILR(max_iter=2).fit(BAGS, Y)
