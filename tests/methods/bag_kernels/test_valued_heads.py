from importlib.util import find_spec

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from milrun import MilrunError, make_method
from milrun.data.targets.survival import survival_array
from milrun.methods import MIFV, MIFVRegressor, MIKernelRegressor, SimpleMIRegressor, SimpleMISurvival
from tests.conftest import needs
from tests.methods.test_common_valued import BAGS, LEVELS, NEW_BAGS

MEANS, NEW_MEANS = (np.array([bag.mean(axis=0) for bag in bags]) for bags in (BAGS, NEW_BAGS))
TIMES = survival_array(np.arange(64) % 3 > 0, np.ceil(5 * np.exp(-LEVELS + np.sin(np.arange(64)))))


def test_the_aggregate_by_hand():
    model = SimpleMIRegressor(kernel="linear", penalty=1e-9).fit([[[0], [2]], [[2], [4]]], [1, 3])
    assert model.predict([[[7]], [[-1], [1]]]) == pytest.approx([7, 0], abs=1e-6)


def test_the_mean_embedding_by_hand():
    variance = (1 - np.exp(-2)) / 2  # of the two embeddings, so that the penalty is 1
    model = MIKernelRegressor(gamma=0.5, penalty=1 / variance, scaling="none").fit([[[0]], [[2]]], [0, 2])
    assert model.predict([[[0]]]) == pytest.approx(0.5363, abs=1e-4)


def test_the_mean_embedding_against_brute_force():
    def kernel(bags):
        return np.array([[np.exp(-0.1 * cdist(a, b, "sqeuclidean")).mean() for b in BAGS] for a in bags])

    among, centring = kernel(BAGS), np.eye(64) - 1 / 64
    centred = centring @ among @ centring
    dual = np.linalg.solve(centred + 0.5 * np.trace(centred) / 64 * np.eye(64), centring @ LEVELS)
    expected = (kernel(NEW_BAGS) - among.mean(axis=0)) @ dual
    model = MIKernelRegressor(gamma=0.1, penalty=0.5, scaling="none").fit(BAGS, LEVELS)
    assert model.predict(NEW_BAGS) == pytest.approx(expected + LEVELS.mean(), abs=1e-4)
    assert [each.mean() for each in model.instance_scores(NEW_BAGS)] == pytest.approx(expected, abs=1e-4)


def test_mifv_is_ridge_on_the_classifiers_vectors():
    coder = MIFV(n_centres=2, random_state=0).fit(BAGS, LEVELS > 0)
    codes = coder.transform(BAGS)
    expected = Ridge(0.3 * codes.var(axis=0).sum()).fit(codes, LEVELS).predict(coder.transform(NEW_BAGS))
    model = MIFVRegressor(n_centres=2, penalty=0.3, random_state=0).fit(BAGS, LEVELS)
    assert model.predict(NEW_BAGS) == pytest.approx(expected)


def test_the_cox_head_with_a_covariate_against_scikit_survival():
    needs(find_spec("sksurv"), "needs scikit-survival")
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    age = 50 + 9 * np.sin(np.arange(64))
    X = np.column_stack([MEANS, (age - age.mean()) / age.std()])
    penalties = np.r_[[2 * MEANS.var(axis=0).sum()] * 3, 1]
    expected = CoxPHSurvivalAnalysis(penalties, ties="efron").fit(X, TIMES).predict(X)
    model = SimpleMISurvival(kernel="linear", penalty=2, scaling="none").fit(BAGS, TIMES, covariates=age)
    assert model.predict(BAGS, covariates=age) == pytest.approx(expected - expected.mean(), abs=1e-3)


@pytest.mark.parametrize(("head", "y"), [("classes", LEVELS > 0), ("number", LEVELS), ("survival", TIMES)])
def test_covariates_only_needs_them_and_ignores_the_bags(head, y):
    model = make_method("covariates-only", target=head)
    with pytest.raises(MilrunError, match="needs covariates"):
        model.fit(BAGS, y)
    model.fit(BAGS, y, covariates=LEVELS)
    assert np.array_equal(
        model.predict(BAGS, covariates=LEVELS), model.predict(BAGS[::-1], covariates=LEVELS)
    )
