import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.preprocessing import KernelCenterer

from milrun.numerics.conditioning import Coordinates
from milrun.numerics.ridge import KernelFeatures, ridge

RNG = np.random.default_rng(0)
X, NEW, Y = RNG.normal(3, size=(30, 4)), RNG.normal(3, size=(5, 4)), RNG.normal(10, size=30)


def kernel_ridge(kernel, y, penalty, to_new):
    features = KernelFeatures(kernel)
    w, intercept = ridge(features.columns, y, penalty)
    dual, offset = features.expansion(w)
    return to_new @ dual + offset + intercept


def test_weighted_ridge_against_scikit_learn():
    weights = RNG.random(30)
    theirs = Ridge(2.0).fit(X, Y, weights)
    assert np.append(*ridge(X, Y, 2.0, weights)) == pytest.approx(np.append(theirs.coef_, theirs.intercept_))


def test_a_repeated_column_needs_no_penalty():
    x = np.arange(4.0)
    assert np.append(*ridge(np.column_stack([x, x, 0 * x]), 2 * x + 1, 0.0)) == pytest.approx([1, 1, 0, 1])


def test_kernel_ridge_by_hand():
    kernel = np.exp(-np.array([[0, 2.0], [2, 0]]))
    assert kernel_ridge(kernel, np.array([0, 2.0]), 1.0, kernel[0]) == pytest.approx(0.5363, abs=1e-4)


def test_kernel_ridge_against_scikit_learn():
    kernel, to_new = np.exp(-cdist(X, X, "sqeuclidean") / 4), np.exp(-cdist(NEW, X, "sqeuclidean") / 4)
    centre = KernelCenterer().fit(kernel).transform
    theirs = KernelRidge(0.3, kernel="precomputed").fit(centre(kernel), Y - Y.mean())
    assert kernel_ridge(kernel, Y, 0.3, to_new) == pytest.approx(theirs.predict(centre(to_new)) + Y.mean())


def test_a_constant_kernel_predicts_the_mean():
    assert kernel_ridge(np.full((30, 30), 0.1), Y, 1.0, np.ones(30)) == pytest.approx(Y.mean())


@pytest.mark.parametrize("shape", [(5,), (5, 3)])
def test_coordinates_centre_the_features_and_carry_the_gradient(shape):
    wide = X * [10, 1, 0.1, 1]
    coordinates, (seen, gradient) = Coordinates.of(wide), RNG.normal(size=(2, *shape))
    model, centred = coordinates.to_model(seen), (wide - wide.mean(axis=0)) / np.maximum(wide.std(axis=0), 1)
    assert wide @ model[:-1] + model[-1] == pytest.approx(centred @ seen[:-1] + seen[-1])
    assert np.sum(coordinates.from_gradient(gradient) * seen) == pytest.approx(np.sum(gradient * model))
