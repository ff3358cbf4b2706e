from importlib.util import find_spec

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from milrun.numerics.cox import PartialLikelihood, ridge_cox
from milrun.numerics.ridge import KernelFeatures
from tests.conftest import needs

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 4)) * [1, 1, 30, 0.1] + [0, 0, 500, 0]
TIME = np.ceil(5 * RNG.exponential(np.exp(-X[:, 0])))  # with many ties
EVENT = RNG.random(80) < 0.7


def test_efrons_loss_by_hand():
    likelihood = PartialLikelihood(np.array([1, 1, 0]), np.array([1, 1, 2]))
    assert likelihood(np.log([2.0, 1, 1]))[0] == pytest.approx(np.log(5))
    assert likelihood.n_events == 2


@pytest.mark.parametrize("weights", [None, RNG.integers(0, 4, 80) / 2])
def test_the_gradient(weights):
    likelihood, at = PartialLikelihood(EVENT, TIME, weights), X[:, 1]
    expected = approx_fprime(at, lambda log_risks: likelihood(log_risks)[0], 1e-6)
    assert likelihood(at)[1] == pytest.approx(expected, abs=1e-5)


def test_a_weight_of_zero_leaves_a_row_out():
    kept = np.arange(80) % 3 > 0
    weighted = PartialLikelihood(EVENT, TIME, kept)(X[:, 0])[0]
    assert weighted == pytest.approx(PartialLikelihood(EVENT[kept], TIME[kept])(X[kept, 0])[0])


@pytest.mark.filterwarnings("error")
def test_huge_risks_and_no_events_stay_finite():
    assert np.isfinite(np.append(*PartialLikelihood(EVENT, TIME)(1e4 * X[:, 0]))).all()
    assert not ridge_cox(X, PartialLikelihood(np.zeros(80), TIME), 1.0).any()


@pytest.mark.parametrize("penalty", [0.0, 5.0, np.array([0, 100, 1, 1.0])])
def test_against_scikit_survival(penalty):
    needs(find_spec("sksurv"), "needs scikit-survival")
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    theirs = CoxPHSurvivalAnalysis(penalty, ties="efron").fit(X, Surv.from_arrays(EVENT, TIME))
    assert ridge_cox(X, PartialLikelihood(EVENT, TIME), penalty) == pytest.approx(theirs.coef_, rel=1e-3)


def test_on_a_linear_kernel_it_is_the_linear_model():
    likelihood, Z = PartialLikelihood(EVENT, TIME), X[:, :2] + 3
    features = KernelFeatures(Z @ Z.T)
    dual, _ = features.expansion(ridge_cox(features.columns, likelihood, 5.0))
    assert dual @ Z == pytest.approx(ridge_cox(Z, likelihood, 5.0), abs=1e-4)
