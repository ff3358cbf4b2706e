import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel

from milrun.methods import VGPMIL

RNG = np.random.default_rng(0)
Y = np.array([0, 1] * 10)
BAGS = [np.vstack([RNG.normal(size=(RNG.integers(0, 4), 2)), RNG.normal(3 * label, size=2)]) for label in Y]


def test_follows_the_updates_as_the_authors_write_them():
    model = VGPMIL(n_inducing=8, length_scale=1.5, n_iter=4, scaling="none", random_state=0).fit(BAGS, Y)
    X, Z = np.vstack(BAGS), model.process_.anchors.points
    bag_of = np.repeat(np.arange(len(BAGS)), [len(bag) for bag in BAGS])
    same_bag = (bag_of[:, None] == bag_of) & ~np.eye(len(X), dtype=bool)
    across = rbf_kernel(Z, X, gamma=1 / 4.5)
    inverse = np.linalg.inv(rbf_kernel(Z, gamma=1 / 4.5) + 1e-6 * np.eye(8))
    A, rng = inverse @ across, model._rng(1)
    pi, xi = rng.uniform(0, 0.1, len(X)), rng.normal(size=len(X))
    for _ in range(4):
        S = np.linalg.inv(inverse + A @ np.diag((expit(xi) - 0.5) / xi) @ A.T)
        mu = S @ A @ (pi - 0.5)
        pi = expit(A.T @ mu + (2 * Y[bag_of] - 1) * np.log(1e12) * (1 - (same_bag * pi).max(axis=1)))
        xi = np.sqrt(np.diag(A.T @ (np.outer(mu, mu) + S) @ A) + 1 - np.diag(across.T @ A))
    assert np.concatenate(model.instance_scores(BAGS)) == pytest.approx(A.T @ mu, abs=1e-6)


def test_one_instance_bags_take_their_label_in_one_round():
    model = VGPMIL(n_iter=1, random_state=0)
    train = model._training_set([bag[:1] for bag in BAGS], Y)
    _, pi = model._infer(train, RNG.uniform(0, 0.4, (5, len(Y))))
    assert pi == pytest.approx(Y, abs=1e-9)
