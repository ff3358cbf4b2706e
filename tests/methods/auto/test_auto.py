import numpy as np
import pytest
from scipy import sparse

from milrun.methods.auto.auto import Auto
from milrun.methods.core.blind_folds import BlindFolds
from milrun.models.model_file import load_model, save_model
from milrun.numerics import memory

pytestmark = pytest.mark.filterwarnings("ignore:.*predicts one class", "ignore:.*no clear signal")


def needles(classes, seed, size=8, distance=4.0):
    """Noise, in which a bag of class c > 0 has one instance moved along feature c."""
    bags = np.random.default_rng(seed).normal(size=(len(classes), size, 5))
    for bag, label in zip(bags, classes, strict=True):
        if label:
            bag[0] = 0.5 * bag[0] + distance * np.eye(5)[label]
    return list(bags), np.array(classes)


def documents(n_bags, seed):
    """Word counts, in which a positive bag has one paragraph that uses the first ten words."""
    rng = np.random.default_rng(seed)
    counts, y = rng.poisson(0.03, size=(n_bags, 6, 400)), np.arange(n_bags) % 2
    counts[y == 1, 0, :10] += rng.poisson(0.8, size=(n_bags // 2, 10))
    return [sparse.csr_array(bag) for bag in counts], y


def fit(bags, y, **parameters):
    return Auto(random_state=0, **parameters).fit(bags, y)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_shuffled_labels_score_at_chance(n_classes):
    scores = []
    for seed in range(6):
        bags, y = needles(list(range(n_classes)) * (160 // n_classes), seed, size=3)
        y = np.random.default_rng(seed).permutation(y)
        scores.append(fit(bags[:60], y[:60]).score(bags[60:], y[60:]))
    assert np.mean(scores) == pytest.approx(1 / n_classes, abs=0.05)


def test_held_out_scores_do_not_leak_shuffled_labels():
    """A member that saw its own label would win the stacking whatever its worth."""
    correlations = {}
    for seed in range(12):
        bags, y = needles([0, 1] * 25, seed, size=3, distance=0)
        y = np.random.default_rng(seed).permutation(y)
        model = Auto(random_state=0, scaling="none")
        train = model._training_set(bags, y)
        blind, settings = BlindFolds.deal(train, np.random.default_rng(seed)), {"centre_bags": np.arange(50)}
        for each in model._candidates(train.bags, y[:, None] * 1.0, blind, is_negative=y == 0, **settings):
            correlations.setdefault(each.kind, []).append(np.corrcoef(each.held_out[:, 0], y)[0, 1])
    assert len(correlations) == 8
    assert max(np.mean(each) for each in correlations.values()) < 0.15


def test_finds_one_key_instance_in_fifty_despite_wrong_labels():
    bags, y = needles([0, 1] * 30, 0, size=50, distance=6)
    y[:6] = 1 - y[:6]
    assert fit(bags, y).score(*needles([0, 1] * 40, 1, size=50, distance=6)) >= 0.9


def test_learns_a_difference_that_no_single_instance_shows():
    rng, y = np.random.default_rng(0), np.arange(160) % 2
    bags = [rng.normal(0.35 * label, 1, size=(20, 5)) for label in y]
    model = fit(bags[:60], y[:60])
    assert model.score(bags[60:], y[60:]) >= 0.88
    assert model.members_[0].split("/")[0] in (
        "distribution",
        "nearest",
        "statistics",
        "pooled trees",
        "instance trees",
    )


def test_chooses_a_scaling_and_says_so():
    def in_mixed_units(seed):
        bags, y = needles([0, 1] * 25, seed, distance=5)
        return [bag * [1e4, 1e-3, 1, 1, 1] for bag in bags], y

    model = fit(*in_mixed_units(0))
    assert model.score(*in_mixed_units(1)) >= 0.9
    assert not model.members_[0].endswith("unscaled")
    assert model.chosen_.startswith(f"{model.weights_[0]:.0%} {model.members_[0]}")
    assert model.weights_.sum() == pytest.approx(1)
    assert model.weights_.tolist() == sorted(model.weights_, reverse=True)
    assert len(model.members_) == len(model.weights_)


def test_a_given_scaling_is_the_only_one():
    model = fit(*needles([0, 1] * 10, 0), scaling="minmax")
    assert {name.split("/")[1] for name in model.members_ if "/" in name} == {"as given"}


def test_sparse_text_matches_dense_and_survives_a_model_file(tmp_path):
    (bags, y), (new_bags, new_y) = documents(60, 0), documents(60, 1)
    new_bags[0] = sparse.csr_array((2, 400))
    model, dense = fit(bags, y), fit([bag.toarray() for bag in bags], y)
    expected = model.decision_function(new_bags)
    assert model.score(new_bags, new_y) >= 0.9
    assert all(sparse.issparse(panel.view.landmarks) for panel in model.panels_)
    assert dense.decision_function(new_bags) == pytest.approx(expected, abs=1e-4)
    assert model.decision_function([bag.toarray() for bag in new_bags]) == pytest.approx(expected, abs=1e-4)
    save_model(model, tmp_path / "model")
    assert np.array_equal(load_model(tmp_path / "model").decision_function(new_bags), expected)


def test_class_weights_multiply_the_odds():
    bags, y = needles([0, 1, 0] * 12, 0, distance=2)
    plain = fit(bags, y).decision_function(bags)
    for class_weight, odds in [({1: 5}, 5), ("balanced", 2)]:
        assert fit(bags, y, class_weight=class_weight).decision_function(bags) == pytest.approx(
            plain + np.log(odds)
        )


@pytest.mark.parametrize(
    "classes", [[0, 1], [0, 1] * 2, [0, 1] * 3, [1, 2, 3], [1, 2, 3] * 2, [1, 1, 2, 2, 3]]
)
def test_learns_from_very_few_bags(classes):
    new_classes = sorted(set(classes)) * 15
    scores = [fit(*needles(classes, seed, 3, 8)).score(*needles(new_classes, 9, 3, 8)) for seed in range(5)]
    assert np.mean(scores) >= 0.85


def test_many_bags_are_approximated():
    bags, y = needles([0, 1, 2] * 40, 0, size=4)
    model = fit(bags, y, max_exact_bags=30, n_landmarks=100)
    assert model.score(*needles([0, 1, 2] * 30, 1, size=4)) >= 0.9


def test_bags_that_straddle_blocks_give_the_same_model(monkeypatch):
    bags, y = needles([0, 1] * 20, 0, size=7)
    expected = fit(bags, y).decision_function(bags)
    monkeypatch.setattr(memory, "BLOCK_ENTRIES", 1)
    assert fit(bags, y).decision_function(bags) == pytest.approx(expected, abs=1e-5)
