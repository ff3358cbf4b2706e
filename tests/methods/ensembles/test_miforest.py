import numpy as np
import pytest
from scipy.special import expit

from milrun.methods.ensembles import miforest
from milrun.methods.ensembles.miforest import MIForest, annealed, bootstrap


def bags_with_one_key(classes):
    rng = np.random.default_rng(0)
    bags = rng.normal(size=(len(classes), 6, 2))
    bags[:, 0, 0] += 8 * np.array(classes)
    return bags, np.array(classes)


def test_annealing_goes_from_uniform_to_the_forests_vote():
    posterior = np.random.default_rng(0).dirichlet(np.ones(4), size=20)
    assert annealed(posterior, 0.3).sum(axis=1) == pytest.approx(1)
    assert annealed(posterior, 1e9) == pytest.approx(0.25)
    assert annealed(posterior, 0.0) == pytest.approx(np.eye(4)[posterior.argmax(axis=1)])


def test_two_classes_anneal_by_a_sigmoid():
    p = np.linspace(0, 1, 11)
    assert annealed(np.column_stack([1 - p, p]), 0.7)[:, 1] == pytest.approx(expit((4 * p - 2) / 0.7))


def test_the_bootstrap_keeps_the_size_of_each_class():
    classes = np.array([2, 0, 0, 1, 0, 2, 0, 0, 2])
    assert np.bincount(classes, bootstrap(classes, np.random.default_rng(0))).tolist() == [5, 1, 3]


@pytest.mark.parametrize("classes", [[0, 1], [0, 1, 2]])
def test_every_tree_gets_labels_of_its_own_that_agree_with_the_bags(classes, monkeypatch):
    given, grow = [], miforest.grow_tree

    def recording(codes, labels, *rest):
        given.append(labels.reshape(-1, 6))
        return grow(codes, labels, *rest)

    monkeypatch.setattr(miforest, "grow_tree", recording)
    bags, y = bags_with_one_key(classes * 10)
    MIForest(n_estimators=5, annealing="margin", n_rounds=3, random_state=0).fit(bags, y)
    assert len(given) == 20
    assert (np.array(given) == y[:, None]).any(axis=2).all()
    assert not np.array_equal(given[5], given[6])
    assert np.array(given)[:, y == 0].any() == (len(classes) > 2)


@pytest.mark.filterwarnings("ignore:.*predicts one class")
def test_a_likely_class_is_mostly_drawn_however_many_classes_there_are(monkeypatch):
    posterior, drawn, grow = np.array([0.6, *[0.4 / 19] * 19]), [], miforest.grow_tree
    monkeypatch.setattr(miforest, "mean_votes", lambda binned, *_: np.tile(posterior, (1200, 1)))
    monkeypatch.setattr(miforest, "grow_tree", lambda *given: drawn.append(given[1]) or grow(*given))
    bags, y = bags_with_one_key(list(range(20)) * 10)
    MIForest(n_estimators=100, n_rounds=1, max_depth=1, random_state=0).fit(bags, y)
    assert len(drawn) - 100 == pytest.approx(80, abs=10)
    assert np.mean(np.reshape(drawn[100:], (-1, 6))[:, 1:] == 0) == pytest.approx(0.68, abs=0.01)


def test_annealing_clears_the_background_of_positive_bags():
    bags, y = bags_with_one_key([0, 1] * 30)

    def background_and_key(n_rounds):
        model = MIForest(n_rounds=n_rounds, max_depth=4, threshold=0.5, random_state=0).fit(bags, y)
        posterior = np.array(model.instance_scores(bags[y == 1])) + 0.5
        return posterior[:, 1:].mean(), posterior[:, 0].mean()

    background, key = background_and_key(5)
    assert background < background_and_key(0)[0] - 0.2
    assert key > 0.9


@pytest.mark.parametrize("classes", [[0, 1], [0, 1, 2]])
@pytest.mark.parametrize(("pooling", "pool"), [("max", np.max), ("mean", np.mean)])
def test_a_bag_pools_its_instances_and_its_probabilities_agree_with_its_label(classes, pooling, pool):
    bags, y = bags_with_one_key(classes * 10)
    model = MIForest(n_estimators=10, n_rounds=1, pooling=pooling, random_state=0).fit(bags, y)
    new_bags = [bag[: 2 + row % 4] + 0.5 for row, bag in enumerate(bags)]
    expected = np.array([pool(scores, axis=0) for scores in model.instance_scores(new_bags)])
    assert model.decision_function(new_bags) == pytest.approx(expected)
    assert np.array_equal(model.predict_proba(new_bags).argmax(axis=1), model.predict(new_bags))
