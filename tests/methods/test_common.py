"""What every method must do. A new method is tested here by existing."""

import inspect
import pickle
import re
import warnings
from dataclasses import fields

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score

import milrun
from milrun.errors import MilrunError, MilrunWarning, NotEnoughMemoryError
from milrun.evaluation.grids import all_cells, point_at, thin_grid
from milrun.methods.core.catalogue import check_parameter, method_class, method_ids
from milrun.methods.core.sweep import Sweep
from milrun.numerics import memory
from tests.conftest import classifier_ids, needs_extra_of

pytestmark = pytest.mark.filterwarnings("ignore", "error::RuntimeWarning")

CENTRES = {1: (5, 5, 0, 0), 2: (0, 0, 5, 5), 3: (-5, 0, 5, 0)}


def make_bags(classes, seed=0, sizes=(3, 6)):
    """Noise around the origin; a bag of class c > 0 also holds two instances near CENTRES[c]."""
    rng = np.random.default_rng(seed)
    bags, truth = [], []
    for label in classes:
        bag = rng.normal(size=(rng.integers(sizes[0], sizes[1] + 1), 4))
        key = np.zeros(len(bag), dtype=int)
        if label:
            rows = rng.permutation(len(bag))[:2]
            bag[rows] = 0.6 * bag[rows] + CENTRES[label]
            key[rows] = 1
        bags.append(bag)
        truth.append(key)
    return bags, np.array(classes), truth


def make_labelled_bags(count, seed=0):
    """Bags with one or two of three labels, two instances for each, and each instance's label."""
    rng = np.random.default_rng(seed)
    truth = [np.repeat(rng.permutation(3)[: 1 + row % 2], 2) for row in range(count)]
    bags = [0.6 * rng.normal(size=(len(each), 4)) + [CENTRES[label + 1] for label in each] for each in truth]
    return bags, np.array([np.isin(range(3), each) for each in truth], dtype=int), truth


BAGS, Y, TRUTH = make_bags([0, 1] * 20)
NEW_BAGS, NEW_Y, NEW_TRUTH = make_bags([0, 1] * 15, seed=1)


@pytest.fixture(params=classifier_ids())
def method(request):
    needs_extra_of(method_class(request.param))
    return milrun.make_method(request.param, random_state=0)


def extras(method, truth=TRUTH):
    return {"instance_labels": truth} if method.needs_instance_labels else {}


def fit(method, bags=BAGS, y=Y, truth=TRUTH):
    return clone(method).fit(bags, y, **extras(method, truth))


def test_learns_an_easy_problem_untuned(method):
    model = fit(method)
    decisions = model.decision_function(NEW_BAGS)
    assert model.score(NEW_BAGS, NEW_Y) >= 0.85
    assert np.array_equal(model.predict(NEW_BAGS), (decisions > 0).astype(int))


def test_scores_instances_or_says_that_it_cannot(method):
    model = fit(method)
    if not method.scores_instances:
        for ask in (model.instance_scores, model.predict_instances):
            with pytest.raises(MilrunError, match="cannot score instances"):
                ask(NEW_BAGS)
        return
    scores, labels = model.instance_scores(NEW_BAGS), model.predict_instances(NEW_BAGS)
    assert [each.shape for each in scores] == [each.shape for each in labels] == [(len(b),) for b in NEW_BAGS]
    assert np.isfinite(np.concatenate(scores)).all()
    assert set(np.concatenate(labels)) == {0, 1}
    top_is_key = [key[score.argmax()] for score, key in zip(scores, NEW_TRUTH, strict=True) if key.any()]
    assert np.mean(top_is_key) >= 0.85


@pytest.mark.parametrize("names", [(-1, 1), ("no", "yes"), ("non-musk", "musk"), (False, True)])
def test_labels_come_back_as_given(method, names):
    names = np.array(names)
    plain, named = fit(method), fit(method, y=names[Y].tolist())
    assert named.pos_label_ == names[1]
    assert np.array_equal(named.predict(NEW_BAGS), names[plain.predict(NEW_BAGS)])
    assert roc_auc_score(names[NEW_Y], named.decision_function(NEW_BAGS)) > 0.85
    if method.scores_instances:
        expected = names[np.concatenate(plain.predict_instances(NEW_BAGS))]
        assert np.array_equal(np.concatenate(named.predict_instances(NEW_BAGS)), expected)


def test_more_than_two_classes(method):
    names = np.array(["", "cat", "ant", "bee"])
    bags, y, truth = make_bags([1, 2, 3] * 14)
    new_bags, new_y, _ = make_bags([1, 2, 3] * 8, seed=1)
    model = fit(method, bags, names[y], truth)
    decisions = model.decision_function(new_bags)
    assert decisions.shape == (24, 3)
    assert np.array_equal(model.predict(new_bags), model.classes_[decisions.argmax(axis=1)])
    if method.id != "norm":  # a length cannot tell these classes apart
        assert model.score(new_bags, names[new_y]) >= 0.8
    if method.scores_instances:
        assert model.instance_scores(new_bags)[0].shape == (len(new_bags[0]), 3)
        assert set(np.concatenate(model.predict_instances(new_bags))) <= set(names[1:])


def test_several_labels_per_bag(method, tmp_path):
    bags, labels, truth = make_labelled_bags(48)
    new_bags, new_labels, new_truth = make_labelled_bags(24, seed=1)
    if method.needs_instance_labels:
        with pytest.raises(MilrunError, match="one label per bag"):
            fit(method, bags, labels, [np.ones_like(each) for each in truth])
        return
    milrun.save_model(fit(method, bags, labels), tmp_path / "model")
    model = milrun.load_model(tmp_path / "model")
    assert np.array_equal(model.predict(new_bags), model.decision_function(new_bags) > 0)
    assert model.predict(new_bags).shape == (24, 3)
    if method.id == "norm":  # a length cannot tell these labels apart
        return
    assert np.mean(model.predict(new_bags) == new_labels) >= 0.8
    if method.scores_instances:
        named = np.concatenate(model.predict_instances(new_bags))
        assert np.array_equal(named, np.concatenate(model.instance_scores(new_bags)).argmax(axis=1))
        least = 0.7 if method.id == "miles" else 0.8  # it scores only the instances nearest its prototypes
        assert np.mean(named == np.concatenate(new_truth)) >= least


def test_takes_the_bags_under_either_name(method):
    model = clone(method).fit(X=BAGS, y=Y, **extras(method))
    assert np.array_equal(model.predict(X=NEW_BAGS), fit(method).predict(bags=NEW_BAGS))


@pytest.mark.parametrize(
    "method",
    [each for each in classifier_ids() if hasattr(method_class(each)(), "predict_proba")],
    indirect=True,
)
@pytest.mark.parametrize("classes", [[0, 1], [1, 2, 3]])
def test_probabilities_follow_the_order_of_the_classes(method, classes):
    names = np.array(["non-musk", "musk", "ant", "bee"])
    (bags, y, _), (new_bags, new_y, _) = make_bags(classes * 14), make_bags(classes * 8, seed=1)
    model = fit(method, bags, names[y])
    probabilities = model.predict_proba(new_bags)
    assert probabilities.min() >= 0
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.mean(model.classes_[probabilities.argmax(axis=1)] == names[new_y]) >= 0.8


@pytest.mark.parametrize(
    "method",
    [each for each in classifier_ids() if hasattr(method_class(each)(), "predict_proba")],
    indirect=True,
)
@pytest.mark.parametrize("kind", ["two classes", "more classes", "a background", "several labels"])
def test_labels_agree_with_probabilities(method, kind):
    if kind == "several labels":
        bags, y, _ = make_labelled_bags(36)
    else:
        classes = {"two classes": [0, 1], "more classes": [1, 2, 3], "a background": [0, 1, 2]}[kind]
        bags, y, _ = make_bags(classes * 12)
        y = np.array(["normal", "tumour", "ant", "bee"])[y]
    rng = np.random.default_rng(0)
    model = fit(method, [bag + rng.normal(0, 2, bag.shape) for bag in bags], y)
    doubtful = [rng.normal(rng.normal(0, 2, 4), 1, (size, 4)) for size in [1, 3, 10, 40] * 40]
    probabilities, labels = model.predict_proba(doubtful), model.predict(doubtful)
    if kind == "several labels":
        assert np.array_equal(labels, probabilities > 0.5)
    else:
        of_the_label = probabilities[labels[:, None] == model.classes_]
        assert of_the_label == pytest.approx(probabilities.max(axis=1))


def able_to(ability):
    ids = [each for each in method_ids("classes") if getattr(method_class(each), ability)]
    return pytest.mark.parametrize("method", ids, indirect=True)


@able_to("accepts_sample_weight")
def test_bags_of_no_weight_teach_nothing(method):
    misleading, y, _ = make_bags([0, 1] * 30, seed=2)
    bags, weights = BAGS + misleading, np.repeat([1.0, 0.0], [40, 60])
    given, new = ({"covariates": each if method.needs_covariates else None} for each in (np.r_[Y, y], NEW_Y))
    model = clone(method).fit(bags, np.r_[Y, 1 - y], sample_weight=weights, **given)
    assert np.mean(model.predict(NEW_BAGS, **new) == NEW_Y) >= 0.85


@able_to("accepts_covariates")
@pytest.mark.parametrize("classes", [[0, 1], [1, 2, 3]])
def test_covariates_tell_what_the_bags_do_not(method, classes):
    y, bags, new_bags = (
        np.array(classes * 16),
        *(make_bags([0] * 16 * len(classes), seed)[0] for seed in (0, 1)),
    )
    covariates = {"site": [f"site {label}" for label in y], "age": np.arange(len(y)) // len(classes)}
    model = clone(method).fit(bags, y, covariates=covariates)
    assert np.mean(model.predict(new_bags, covariates=covariates) == y) >= 0.85


def test_repeatable_picklable_and_unchanged_by_prediction(method):
    untouched = [bag.copy() for bag in BAGS]
    model = fit(method)
    before = pickle.dumps(model)
    expected = model.decision_function(NEW_BAGS)
    assert pickle.dumps(model) == before
    assert all(np.array_equal(a, b) for a, b in zip(BAGS, untouched, strict=True))
    assert model.get_params() == method.get_params()
    assert np.array_equal(pickle.loads(before).decision_function(NEW_BAGS), expected)
    three_classes = make_bags([1, 2, 3] * 6)
    refitted = fit(method, *three_classes).fit(BAGS, Y, **extras(method))
    assert np.array_equal(refitted.decision_function(NEW_BAGS), expected)


def test_a_bag_is_scored_alone_and_in_any_order(method):
    model = fit(method)
    alone = [model.decision_function([bag[::-1]])[0] for bag in NEW_BAGS[:6]]
    assert alone == pytest.approx(model.decision_function(NEW_BAGS)[:6], rel=1e-6, abs=1e-8)


def test_works_in_scikit_learn_model_selection(method):
    assert is_classifier(method)
    grid = thin_grid(dict(list(method.default_grid.items())[-1:]), 2) or {"scaling": ["none", "standard"]}
    tuned = GridSearchCV(method, grid, cv=2, error_score="raise").fit(BAGS, Y, **extras(method))
    assert tuned.predict(NEW_BAGS).shape == NEW_Y.shape
    scores = cross_val_score(method, BAGS, Y, cv=2, scoring="roc_auc", params=extras(method))
    assert scores.mean() > 0.8


@pytest.mark.parametrize("classes", [[0, 1], [1, 2, 3]])
def test_shared_work_gives_what_separate_fits_give(method, classes):
    bags, y, truth = make_bags(classes * 12)
    grid = thin_grid(method.default_grid, 2)
    points = [point_at(grid, cell) for cell in all_cells(grid)][:8]
    shared = Sweep(method, bags, y, NEW_BAGS, **extras(method, truth)).decisions(points)
    for point, decisions in zip(points, shared, strict=True):
        separate = fit(clone(method).set_params(**point), bags, y, truth).decision_function(NEW_BAGS)
        assert decisions == pytest.approx(separate, abs=0.02 * max(1, np.abs(separate).max())), point


def test_sparse_bags_give_the_dense_result(method):
    as_sparse = [sparse.csr_matrix(bag) for bag in BAGS]
    decisions = fit(method, as_sparse).decision_function([sparse.csr_array(bag) for bag in NEW_BAGS])
    assert np.mean((decisions > 0) == fit(method).predict(NEW_BAGS)) >= 0.93


def test_sparse_bags_may_have_a_feature_far_from_zero(method):
    origin = np.array([0, 0, 0, 2e4])
    training, new = ([sparse.csr_array(bag + origin) for bag in bags] for bags in (BAGS, NEW_BAGS))
    if method.id != "norm":  # a length depends on the origin
        assert fit(method, training).score(new, NEW_Y) >= 0.85


def test_wide_sparse_bags_stay_sparse(method):
    width = 3_000_000  # 4 GB if made dense

    def widen(bags):
        return [sparse.hstack([sparse.csr_array((len(b), width)), sparse.csr_array(b)], "csr") for b in bags]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(memory, "available_bytes", lambda: 2e9)
        if not method.accepts_sparse:
            with pytest.raises(NotEnoughMemoryError, match=r"needs about [\d.]+ GB"):
                fit(method, widen(BAGS))
            return
        for kind in (sparse.csr_array, sparse.csc_array):
            original = kind.toarray

            def guarded(self, *args, original=original, **kwargs):
                assert min(self.shape) == 1 or max(self.shape) < width, "a wide matrix was made dense"
                return original(self, *args, **kwargs)

            patch.setattr(kind, "toarray", guarded)
        assert fit(method, widen(BAGS)).score(widen(NEW_BAGS), NEW_Y) >= 0.85


AWKWARD = {
    "duplicate instances": lambda bag: np.repeat(bag, 2, axis=0),
    "small integers": lambda bag: np.round(bag * 15).astype(np.int8),
    "values in the hundreds": lambda bag: bag * 300,
    "tiny values": lambda bag: (bag * 1e-4).astype(np.float32),
    "constant columns": lambda bag: np.hstack([bag, np.zeros((len(bag), 20)), np.full((len(bag), 5), 0.1)]),
    "nested lists": lambda bag: bag.tolist(),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_survives_awkward_input(method, kind):
    change = AWKWARD[kind]
    truth = [np.repeat(key, len(change(bag)) // len(bag)) for bag, key in zip(BAGS, TRUTH, strict=True)]
    model = fit(method, [change(bag) for bag in BAGS], Y, truth)
    assert model.score([change(bag) for bag in NEW_BAGS], NEW_Y) >= 0.8


def test_one_instance_bags_as_a_3d_array(method):
    bags, y, truth = make_bags([0, 1] * 20, sizes=(1, 1))
    new_bags, new_y, _ = make_bags([0, 1] * 10, seed=1, sizes=(1, 1))
    assert fit(method, np.array(bags), y, truth).score(np.array(new_bags), new_y) >= 0.8


def test_eight_negative_bags_to_one(method):
    model = fit(method, *make_bags(([0] * 8 + [1]) * 8))
    assert balanced_accuracy_score(NEW_Y, model.predict(NEW_BAGS)) >= 0.7


def test_eight_positive_bags_to_one(method):
    if "class_weight" in method.get_params():
        method.set_params(class_weight="balanced")
    model = fit(method, *make_bags(([1] * 8 + [0]) * 8))
    if method.id == "vf":  # one vote per instance: the background of positive bags outvotes the negative bags
        assert np.isfinite(model.decision_function(NEW_BAGS)).all()
        return
    assert balanced_accuracy_score(NEW_Y, model.predict(NEW_BAGS)) >= 0.7


def test_two_bags_are_enough(method):
    assert np.isfinite(fit(method, BAGS[:2], Y[:2], TRUTH[:2]).decision_function(NEW_BAGS)).all()


def test_a_dozen_bags_are_not_learned_backwards(method):
    model = fit(method, BAGS[:12], Y[:12], TRUTH[:12])
    assert roc_auc_score(NEW_Y, model.decision_function(NEW_BAGS)) > 0.5


def test_a_feature_may_have_other_units(method):
    training, new = ([bag * [1, 1, 1, 1000] for bag in bags] for bags in (BAGS, NEW_BAGS))
    if method.id != "norm":  # a length depends on the units
        assert fit(method, training).score(new, NEW_Y) >= 0.8


def test_warns_when_it_predicts_one_class(method):
    identical = [np.ones_like(BAGS[0])] * 12
    with pytest.warns(MilrunWarning, match="predicts one class"):
        model = fit(method, identical, Y[:12], [np.full(len(BAGS[0]), label) for label in Y[:12]])
    assert np.isfinite(model.decision_function(NEW_BAGS)).all()


def test_an_easy_fit_raises_no_warning(method):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert fit(method).classes_.tolist() == [0, 1]


def test_refuses_bad_input_by_name(method):
    with_nan = [bag.copy() for bag in BAGS]
    with_nan[3][1, 2] = np.nan
    for bags, y, message in [
        (with_nan, Y, "Bag 3 holds NaN .* instance 1, feature 2"),
        ([*BAGS[:-1], np.empty((0, 4))], Y, "Bag 39 is empty"),
        ([*BAGS[:-1], np.ones((2, 5))], Y, "Bag 39 has 5 features"),
        (BAGS, np.zeros(40), "only one class"),
        (BAGS, ["a", "b"] * 19 + ["a", np.nan], "label of bag 39 is missing"),
        (BAGS, Y[:-1], "one label for each"),
    ]:
        with pytest.raises(MilrunError, match=message):
            fit(method, bags, y)
    with pytest.raises(MilrunError, match="Did you mean 'minmax'"):
        fit(clone(method).set_params(scaling="minmx"))
    with pytest.raises(NotFittedError):
        method.predict(BAGS)
    with pytest.raises(MilrunError, match="have 3 features"):
        fit(method).predict([np.ones((2, 3))])


def test_only_the_oracle_needs_instance_labels(method):
    takes_them = "instance_labels" in inspect.signature(method.fit).parameters
    assert takes_them == (method.id in ("oracle-svm", "witness", "auto"))
    assert method.needs_instance_labels == (method.id == "oracle-svm")


def test_the_catalogue_and_the_docstring_match_the_class(method):
    kind = method_class(method.id)
    assert getattr(milrun.methods, kind.__name__) is kind
    assert kind is type(method)
    documented = " ".join(base.__doc__ or "" for base in kind.__mro__ if base.__module__.startswith("milrun"))
    for parameter in fields(kind):
        check_parameter(method.id, parameter.name, parameter.default)
        assert re.search(rf"^\s*(\w+, )*{parameter.name}(, \w+)* : ", documented, re.MULTILINE), (
            parameter.name
        )
    for name, values in kind.default_grid.items():
        for value in values:
            check_parameter(method.id, name, value)
    assert kind.reference
    assert "Cost:" in kind.__doc__
