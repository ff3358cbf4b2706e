import numpy as np
import pytest

from milrun.data.targets.survival import survival_array
from milrun.methods import ABMILRegressor, ABMILSurvival
from milrun.numerics.cox import PartialLikelihood
from tests.conftest import needs_extra_of
from tests.methods.test_common_valued import BAGS, LEVELS

needs_extra_of(ABMILSurvival)

TIMES = survival_array(np.arange(64) % 3 > 0, np.ceil(5 * np.exp(-LEVELS)))
SMALL = {"hidden": [8], "dropout": 0, "max_epochs": 5, "min_epochs": 1, "random_state": 0}


def test_a_step_of_the_cox_loss_is_the_same_when_its_bags_do_not_fit_one_batch(monkeypatch):
    from milrun.methods.neural import segments, training

    expected = ABMILSurvival(**SMALL).fit(BAGS, TIMES).predict(BAGS)
    for module in (segments, training):
        monkeypatch.setattr(module, "MOST_INSTANCES", 1)
    assert ABMILSurvival(**SMALL).fit(BAGS, TIMES).predict(BAGS) == pytest.approx(expected, abs=1e-3)


def test_it_stops_on_the_cox_loss_per_held_out_event():
    model = ABMILSurvival(**SMALL).fit(BAGS, TIMES)
    out = model._held_out(ABMILSurvival(**SMALL)._training_set(BAGS, TIMES))
    loss = PartialLikelihood(TIMES["event"][out], TIMES["time"][out])(model.predict(BAGS)[out])[0]
    assert model.validation_losses_.min() == pytest.approx(loss / TIMES["event"][out].sum(), rel=1e-4)


def test_a_bags_value_is_the_attended_mean_of_its_instances():
    model = ABMILRegressor(**SMALL).fit(BAGS, 10 + 3 * LEVELS)
    raised = [
        a @ scores for a, scores in zip(model.attention(BAGS), model.instance_scores(BAGS), strict=True)
    ]
    assert model.predict(BAGS) == pytest.approx(np.array(raised) + 10 + 3 * LEVELS.mean())
