from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from milrun.errors import MilrunError, MilrunWarning
from milrun.methods import MIMLKNN, MIMLSVM, ORedLR
from milrun.methods.core.packed import PackedBags
from milrun.methods.core.stored_bags import StoredBags
from milrun.methods.core.validation import stack_bags
from milrun.methods.multi_label.hausdorff import hausdorff
from milrun.methods.multi_label.label_unions import union_posteriors
from milrun.methods.reference.commonest import CommonestLabels
from tests.methods.test_common import NEW_BAGS, make_labelled_bags

BAGS, LABELS, _ = make_labelled_bags(30)


def packed(bags):
    return PackedBags.pack(*stack_bags([np.array(bag) for bag in bags]))


def distance(one, other, kind):
    table = cdist(one, other)
    nearest = np.r_[table.min(axis=0), table.min(axis=1)]
    return nearest.max() if kind == "maximal" else nearest.mean()


def table(bags, others, kind):
    return np.array([[distance(bag, other, kind) for other in others] for bag in bags])


def test_hausdorff_by_hand():
    stored = StoredBags.of(packed([[[0.0]]]))
    assert hausdorff(packed([[[0.0], [2.0]]]), stored, "average") == pytest.approx(2 / 3)
    assert hausdorff(packed([[[0.0], [2.0]]]), stored, "maximal") == pytest.approx(2)


@pytest.mark.parametrize("kind", ["maximal", "average"])
def test_hausdorff_against_brute_force(kind):
    bags = [*BAGS[:8], np.repeat(BAGS[0], 2, axis=0)]
    own = packed(bags)
    for others, side in ((bags, own), (NEW_BAGS, packed(NEW_BAGS))):
        assert hausdorff(side, StoredBags.of(own), kind) == pytest.approx(table(others, bags, kind), abs=1e-5)


def test_miml_knn_against_a_plain_count():
    among = table(BAGS, BAGS, "average") + np.diag([np.inf] * len(BAGS))
    among = np.minimum(among, among.T)  # the two sums differ in their last digit

    def counts(row):
        citers = [bag for bag in range(len(BAGS)) if np.sum(among[bag] < row[bag]) < 5]
        return LABELS[np.argsort(row)[:3]].sum(axis=0) + LABELS[citers].sum(axis=0)

    weights = np.linalg.lstsq([counts(row) for row in among], 2 * LABELS - 1)[0]
    expected = [counts(row) @ weights for row in table(NEW_BAGS, BAGS, "average")]
    model = MIMLKNN(references=3, citers=5, scaling="none").fit(BAGS, LABELS)
    assert model.decision_function(NEW_BAGS) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize(("n_classes", "n_bags"), [(2, 2), (2, 3), (2, 6), (2, 12), (3, 4), (4, 6), (6, 12)])
def test_miml_knn_learns_forwards_from_few_bags(several, n_classes, n_bags):
    rng, y = np.random.default_rng(0), np.arange(n_bags) % n_classes
    bags, new_bags = rng.normal(size=(2, n_bags, 3, n_classes)) + 12 * np.eye(n_classes)[y, None]
    model = MIMLKNN().fit(bags, np.eye(n_classes, dtype=int)[y] if several else y)
    found = model.decision_function(new_bags).argmax(axis=1) if several else model.predict(new_bags)
    assert np.array_equal(found, y)


def test_mimlsvm_is_an_svm_on_distances_to_medoids_and_never_predicts_nothing():
    labels = LABELS * (np.arange(30) % 3 > 0)[:, None]  # so that some bags score below 0 for every label
    model = MIMLSVM(gamma=0.02, C=0.2, scaling="none", random_state=0).fit(BAGS, labels)
    medoids = [BAGS[row] for row in model.medoids_]
    assert model.descriptions_[model.medoids_, range(6)] == pytest.approx(0, abs=1e-6)
    described, new = table(BAGS, medoids, "maximal"), table(NEW_BAGS, medoids, "maximal")
    expected = np.array([SVC(gamma=0.02, C=0.2).fit(described, y).decision_function(new) for y in labels.T]).T
    lifted = (expected == expected.max(axis=1, keepdims=True)) & (expected < 0)
    assert lifted.any()
    assert model.decision_function(NEW_BAGS) == pytest.approx(np.where(lifted, 0, expected), abs=0.01)
    assert model.predict(NEW_BAGS).any(axis=1).all()


def test_union_by_hand():
    p = np.array([[0.8, 0.2], [0.4, 0.6]])
    log_likelihood, posteriors = union_posteriors(p, np.array([0, 2]), np.array([[True, True]]), -1)
    assert np.exp(log_likelihood) == pytest.approx(0.56)
    assert posteriors[0, 0] == pytest.approx(6 / 7)


@pytest.mark.parametrize(("labels", "optional"), [({0, 2, 3}, -1), ({1}, -1), ({0, 2}, 3), (set(), 3)])
def test_union_against_every_assignment(labels, optional):
    p = np.random.default_rng(0).dirichlet(np.ones(4), size=5)
    joint = np.zeros_like(p)
    for classes in product(range(4), repeat=5):
        if set(classes) - {optional} == labels:
            joint[range(5), classes] += p[range(5), classes].prod()
    required = np.isin(range(4), list(labels))[None]
    log_likelihood, posteriors = union_posteriors(p, np.array([0, 5]), required, optional)
    assert np.exp(log_likelihood) == pytest.approx(joint[0].sum())
    assert posteriors == pytest.approx(joint / joint[0].sum())


def test_ored_lr_on_single_instances_is_logistic_regression():
    X, y = np.array([bag[0] for bag in BAGS]), np.arange(30) % 3
    model = ORedLR(scaling="none").fit(X[:, None], np.eye(3)[y])
    expected = LogisticRegression(tol=1e-8).fit(X, y).predict_proba(X)
    assert np.concatenate(model.instance_scores(X[:, None])) == pytest.approx(expected, abs=0.005)


def test_ored_lr_adds_up_evidence_that_is_thinly_spread():
    model = ORedLR(background=True).fit(BAGS, LABELS)
    unlikely = np.zeros((500, 4))
    chances = model.instance_scores([unlikely])[0][0]
    assert chances.max() < 0.5
    assert model.predict_proba([unlikely])[0] == pytest.approx(1 - (1 - chances) ** 500)
    assert model.predict([unlikely]).all()


def test_ored_lr_by_the_papers_rule_predicts_the_union_of_its_instances_classes():
    model = ORedLR(bag_rule="union").fit(BAGS, LABELS)
    unions = [np.isin(range(3), named) for named in model.predict_instances(NEW_BAGS)]
    assert np.array_equal(model.predict(NEW_BAGS), unions)


def test_ored_lr_refuses_label_sets_of_probability_zero():
    bags = [*BAGS, BAGS[0][:1]]
    with pytest.raises(MilrunError, match="bag 30 has no label"):
        ORedLR().fit(bags, [*LABELS, [0, 0, 0]])
    with pytest.raises(MilrunError, match="bag 30 has more labels than instances"):
        ORedLR().fit(bags, [*LABELS, [1, 1, 0]])
    with pytest.warns(MilrunWarning, match="left out"):
        skipping = ORedLR(impossible="skip", scaling="none").fit(bags, [*LABELS, [1, 1, 0]])
    assert skipping.coef_ == pytest.approx(ORedLR(scaling="none").fit(BAGS, LABELS).coef_)


def test_the_commonest_labels_are_as_many_as_a_bag_has_on_average():
    labels = [[0, 1, 1, 0], [1, 0, 1, 0], [0, 1, 1, 0], [0, 1, 1, 1]]
    model = CommonestLabels().fit(BAGS[:4], labels)
    assert model.predict(BAGS[:2]).tolist() == [[0, 1, 1, 0]] * 2
    assert model.predict_instances(BAGS[:1])[0].tolist() == [2, 2]
    assert CommonestLabels().fit(BAGS[:3], ["no", "yes", "no"]).predict(BAGS[:1]).tolist() == ["no"]
