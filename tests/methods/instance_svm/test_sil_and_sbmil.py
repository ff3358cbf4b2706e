import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from milrun.errors import MilrunWarning
from milrun.methods import SBMIL, SIL, InstanceMISVM

pytestmark = pytest.mark.filterwarnings("ignore")

RNG = np.random.default_rng(0)
Y = np.array([0, 1] * 6)
BAGS = [np.vstack([RNG.normal(size=(RNG.integers(1, 4), 2)), RNG.normal(3 * label, size=2)]) for label in Y]
X, SIZES = np.vstack(BAGS), np.array([len(bag) for bag in BAGS])
IN_POSITIVE = np.repeat(Y, SIZES) == 1
SETTINGS = {"C": 2.0, "gamma": 0.5, "scaling": "none"}


def _scores(model):
    return np.concatenate(model.fit(BAGS, Y).instance_scores(BAGS))


def _svc_scores(labels):
    return SVC(C=2.0, gamma=0.5).fit(X, labels).decision_function(X)


def _smil_scores():
    """From a general solver on the dual."""
    averaging = np.repeat(np.eye(len(BAGS)) / SIZES, SIZES, axis=1)
    examples = np.vstack([averaging[Y == 1], -np.eye(len(X))[~IN_POSITIVE]])
    margins = np.append(2 / SIZES[Y == 1] - 1, np.ones(np.sum(~IN_POSITIVE)))
    kernel = rbf_kernel(X, gamma=0.5)
    gram, signs = examples @ kernel @ examples.T, examples.sum(axis=1)
    alpha = minimize(
        lambda a: (a @ gram @ a / 2 - margins @ a, gram @ a - margins),
        np.zeros(len(gram)),
        jac=True,
        bounds=[(0, 2.0)] * len(gram),
        constraints={"type": "eq", "fun": lambda a: signs @ a},
        tol=1e-12,
    ).x
    free = (alpha > 1e-5) & (alpha < 2 - 1e-5)
    return alpha @ examples @ kernel + np.mean((signs * (margins - gram @ alpha))[free])


def test_sil_is_an_svc_on_bag_labels_and_the_first_round_of_misvm():
    ours = _scores(SIL(**SETTINGS))
    assert ours == pytest.approx(_svc_scores(IN_POSITIVE), abs=0.01)
    assert ours == pytest.approx(_scores(InstanceMISVM(max_iter=1, **SETTINGS)))


def test_smil_solves_its_quadratic_program():
    model = SBMIL(**SETTINGS)
    assert model._smil_scores(model._training_set(BAGS, Y)) == pytest.approx(_smil_scores(), abs=0.01)


@pytest.mark.parametrize(("eta", "n_picked"), [(0, 6), (0.5, round(IN_POSITIVE.sum() / 2))])
def test_sbmil_trains_on_the_instances_that_smil_scores_highest(eta, n_picked):
    scores = np.where(IN_POSITIVE, _smil_scores(), -np.inf)
    picked = np.isin(np.arange(len(X)), np.argsort(-scores)[:n_picked])
    assert _scores(SBMIL(eta=eta, **SETTINGS)) == pytest.approx(_svc_scores(picked), abs=0.01)


def test_sbmil_with_every_instance_picked_is_sil():
    assert _scores(SBMIL(eta=1, **SETTINGS)) == pytest.approx(_scores(SIL(**SETTINGS)))


def test_sbmil_samples_large_data():
    bags = [np.repeat(bag, 10, axis=0) + RNG.normal(0, 0.05, (10 * len(bag), 2)) for bag in BAGS]
    with pytest.warns(MilrunWarning, match="a sample of 150"):
        model = SBMIL(max_instances=150, eta=0.3, random_state=0, **SETTINGS).fit(bags, Y)
    assert model.score(BAGS, Y) >= 0.9
