"""What every regressor and survival model must do. A new one is tested here by existing."""

import re
from dataclasses import fields

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import milrun
from milrun.data.targets.survival import survival_array
from milrun.errors import MilrunError
from milrun.evaluation.grids import all_cells, point_at, thin_grid
from milrun.methods.core.catalogue import check_parameter, method_class, method_ids
from milrun.methods.core.sweep import Sweep
from tests.conftest import needs_extra_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

FORMS = [method_class(each, head) for head in ("number", "survival") for each in method_ids(head)]


def make_bags(count, seed=0):
    """Bags of noise that are moved along their first feature, and how far."""
    rng = np.random.default_rng(seed)
    levels = rng.normal(size=count)
    return [rng.normal([2 * level, 0, 0], size=(rng.integers(4, 9), 3)) for level in levels], levels


def target(method, levels):
    """A number, or times with ties and censoring, that are the higher or the earlier for a higher level."""
    if method.head == "number":
        return 100 + 5 * levels
    return survival_array(np.arange(len(levels)) % 4 > 0, np.ceil(20 * np.exp(-levels)))


BAGS, LEVELS = make_bags(64)
NEW_BAGS, NEW_LEVELS = make_bags(40, seed=1)


def having(wanted):
    return pytest.mark.parametrize("method", [*filter(wanted, FORMS)], indirect=True, ids=name_of)


def name_of(kind):
    return f"{kind.id}-{kind.head}"


@pytest.fixture(params=[kind for kind in FORMS if not kind.needs_covariates], ids=name_of)
def method(request):
    needs_extra_of(request.param)
    return milrun.make_method(request.param.id, target=request.param.head, random_state=0)


def fit(method, bags=BAGS, levels=LEVELS, **given):
    return clone(method).fit(bags, target(method, levels), **given)


def agreement(predictions, levels=NEW_LEVELS):
    return spearmanr(predictions, levels).statistic


def test_learns_an_easy_problem_untuned(method):
    model = fit(method)
    assert agreement(model.predict(NEW_BAGS)) > 0.8
    assert model.score(NEW_BAGS, target(method, NEW_LEVELS)) > (0.6 if method.head == "number" else 0.8)
    assert is_regressor(model) == (method.head == "number")


def test_scores_instances_or_says_that_it_cannot(method):
    model = fit(method)
    if not method.scores_instances:
        with pytest.raises(MilrunError, match="cannot score instances"):
            model.instance_scores(NEW_BAGS)
        return
    assert [each.shape for each in model.instance_scores(NEW_BAGS)] == [(len(bag),) for bag in NEW_BAGS]
    lowering, raising = model.instance_evidence([[[-3.0, 0, 0], [3.0, 0, 0]]])[0]
    assert lowering < 0 < raising


def test_is_repeatable_and_survives_a_model_file(method, tmp_path):
    milrun.save_model(model := fit(method), tmp_path / "model")
    expected, loaded = model.predict(NEW_BAGS), milrun.load_model(tmp_path / "model")
    assert type(loaded) is type(method)
    assert np.array_equal(loaded.predict(NEW_BAGS), expected)
    assert np.array_equal(
        fit(method, NEW_BAGS, NEW_LEVELS).fit(BAGS, target(method, LEVELS)).predict(NEW_BAGS), expected
    )
    alone = [model.predict([bag[::-1]])[0] for bag in NEW_BAGS[:4]]
    assert alone == pytest.approx(expected[:4], rel=1e-6, abs=1e-6)


@having(lambda kind: kind.head == "number" and not kind.needs_covariates)
def test_the_units_of_the_values_do_not_matter(method):
    plain, far = (clone(method).fit(BAGS, y).predict(NEW_BAGS) for y in (LEVELS, 2.0**20 + LEVELS / 64))
    assert np.mean(np.abs(64 * (far - 2.0**20) - plain)) < 0.05


def test_shared_work_gives_what_separate_fits_give(method):
    grid = thin_grid(method.default_grid, 2)
    points = [point_at(grid, cell) for cell in all_cells(grid)][:8]
    shared = Sweep(method, BAGS, target(method, LEVELS), NEW_BAGS).decisions(points)
    for point, predictions in zip(points, shared, strict=True):
        separate = fit(clone(method).set_params(**point)).predict(NEW_BAGS)
        assert predictions == pytest.approx(separate, abs=0.01 * separate.std()), point


def test_works_in_scikit_learn_model_selection(method):
    assert cross_val_score(method, BAGS, target(method, LEVELS), cv=2, error_score="raise").min() > 0.4


def test_takes_sparse_bags_in_any_units(method):
    def changed(bags):
        return [sparse.csr_array(np.c_[bag * [1e-3, 1, 1e3] + [50, 0, 0], np.ones(len(bag))]) for bag in bags]

    assert agreement(fit(method, changed(BAGS)).predict(changed(NEW_BAGS))) > 0.8


@pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")
def test_three_bags_or_identical_ones_give_finite_predictions(method):
    for bags, levels in ((BAGS[:3], np.array([-1.0, 1, 0])), ([np.ones((2, 3))] * 12, LEVELS[:12])):
        assert np.isfinite(fit(method, bags, levels).predict(NEW_BAGS)).all()


@having(lambda kind: kind.accepts_covariates)
def test_covariates_tell_what_the_bags_do_not(method, tmp_path):
    def facts(levels):
        return {"age": 60 + 10 * levels, "site": ["a", "b", None, "a"] * (len(levels) // 4)}

    levels, new_levels = LEVELS[::-1], NEW_LEVELS[::-1]
    milrun.save_model(fit(method, BAGS, levels, covariates=facts(levels)), tmp_path / "model")
    model = milrun.load_model(tmp_path / "model")
    assert agreement(model.predict(NEW_BAGS, covariates=facts(new_levels)), new_levels) > 0.85


@having(lambda kind: kind.accepts_sample_weight and not kind.needs_covariates)
def test_bags_of_no_weight_teach_nothing(method):
    misleading, levels = make_bags(96, seed=2)
    model = fit(method, BAGS + misleading, np.r_[LEVELS, -levels], sample_weight=np.repeat([1, 0], [64, 96]))
    assert agreement(model.predict(NEW_BAGS)) > 0.8


def test_refuses_bad_input_by_name(method):
    with pytest.raises(MilrunError, match="nothing to learn"):
        clone(method).fit(
            BAGS, np.ones(64) if method.head == "number" else survival_array([0] * 64, LEVELS**2)
        )
    with pytest.raises(NotFittedError):
        method.predict(BAGS)


@pytest.mark.parametrize("kind", FORMS, ids=name_of)
def test_the_catalogue_and_the_docstring_match_the_class(kind):
    assert getattr(milrun.methods, kind.__name__) is kind
    assert kind.version == method_class(kind.id).version  # results know a method by its id alone
    documented = " ".join(base.__doc__ or "" for base in kind.__mro__ if base.__module__.startswith("milrun"))
    for parameter in fields(kind):
        assert re.search(rf"^\s*(\w+, )*{parameter.name}(, \w+)* : ", documented, re.MULTILINE), (
            parameter.name
        )
        for value in kind.default_grid.get(parameter.name, [parameter.default]):
            check_parameter(kind.id, parameter.name, value, kind.head)
    assert "Cost:" in kind.__doc__
