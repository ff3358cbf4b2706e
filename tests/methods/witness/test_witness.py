import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score, recall_score, roc_auc_score

from milrun.errors import MilrunWarning
from milrun.methods.witness.witness import Witness

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*predicts one class", "ignore:.*no clear signal", "error::RuntimeWarning"
)


def make_bags(seed, n_bags=60, size=10, n_keys=2, shift=3.0):
    """Unit Gaussians. The first instances of every other bag are keys, moved along two of five features."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_bags) % 2
    truth = (np.arange(size) < n_keys) & (y[:, None] == 1)
    bags = rng.normal(size=(n_bags, size, 5))
    bags[truth, :2] += shift
    return bags, y, truth.ravel()


def scores(model, bags):
    return np.concatenate(model.instance_scores(bags))


@pytest.mark.parametrize(("size", "n_keys"), [(40, 1), (20, 2), (10, 5)])
def test_finds_all_keys_and_the_witness_rate(size, n_keys):
    bags, y, _ = make_bags(0, 40, size, n_keys, shift=4)
    new_bags, _, truth = make_bags(1, 40, size, n_keys, shift=4)
    model = Witness(random_state=0).fit(bags, y)
    called = np.concatenate(model.predict_instances(new_bags)) == 1
    assert model.witness_rate_ == pytest.approx(n_keys / size, rel=0.2)
    assert called[truth].mean() >= 0.9
    assert truth[called].mean() >= 0.8


def test_scores_are_probabilities():
    model = Witness(random_state=0).fit(*make_bags(0, 120, shift=2)[:2])
    new_bags, _, truth = make_bags(1, 400, shift=2)
    chances = scores(model, new_bags)
    assert 0 <= chances.min() < chances.max() <= 1
    for low, high in [(0, 0.1), (0.1, 0.6), (0.6, 1)]:
        band = (chances >= low) & (chances <= high)
        assert truth[band].mean() == pytest.approx(chances[band].mean(), abs=0.12)


def test_alpha_trades_precision_for_recall_and_leaves_bags_alone():
    bags, y, _ = make_bags(0, shift=2)
    new_bags, _, truth = make_bags(1, shift=2)
    careful, eager = (Witness(random_state=0, alpha=alpha).fit(bags, y) for alpha in (0.1, 0.9))
    few, many = (np.concatenate(model.predict_instances(new_bags)) == 1 for model in (careful, eager))
    assert many[truth].mean() > few[truth].mean() + 0.1
    assert truth[few].mean() > truth[many].mean() + 0.05
    assert np.array_equal(careful.decision_function(new_bags), eager.decision_function(new_bags))


def test_alpha_one_is_pure_recall():
    bags, y, truth = make_bags(0, shift=2)
    assert (
        np.concatenate(Witness(random_state=0, alpha=1).fit(bags, y).predict_instances(bags))[truth] == 1
    ).all()


def test_class_weight_moves_the_bag_threshold():
    bags, y, _ = make_bags(0, shift=1.2)
    new_bags, new_y, _ = make_bags(1, shift=1.2)
    plain, weighted = (
        Witness(random_state=0, class_weight=each).fit(bags, y).predict(new_bags) for each in (None, {1: 10})
    )
    assert recall_score(new_y, weighted) > recall_score(new_y, plain)


def test_shuffled_labels_score_at_chance():
    accuracies, areas = [], []
    for seed in range(8):
        bags, y, _ = make_bags(seed, 160, size=5)
        y = np.random.default_rng(seed).permutation(y)
        model = Witness(random_state=0).fit(bags[:60], y[:60])
        accuracies.append(model.score(bags[60:], y[60:]))
        areas.append(roc_auc_score(y[60:], model.decision_function(bags[60:])))
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.06)
    assert np.mean(areas) == pytest.approx(0.5, abs=0.06)


def test_does_not_mistake_a_bags_own_look_for_evidence():
    rng = np.random.default_rng(0)

    def look_alikes():
        return rng.normal(size=(80, 1, 20)) + 0.1 * rng.normal(size=(80, 6, 20))

    model = Witness(random_state=0).fit(look_alikes(), np.arange(80) % 2)
    assert np.abs(model.decision_function(look_alikes())).mean() < 0.7


@pytest.mark.parametrize("spread", [0, 0.1])
def test_a_marker_of_negative_bags_cannot_turn_a_bag_negative(spread):
    rng = np.random.default_rng(0)

    def marked(bag, copies=1):
        return np.vstack([bag, rng.normal(-10, spread, size=(copies, 5))])

    bags, y, _ = make_bags(0)
    model = Witness(random_state=0).fit(
        [bag if label else marked(bag) for bag, label in zip(bags, y, strict=True)], y
    )
    new_bags, new_y, _ = make_bags(1)
    before = model.decision_function(new_bags)
    for copies in (1, 50):
        assert (model.decision_function([marked(bag, copies) for bag in new_bags]) >= before - 1e-9).all()
    swapped = [marked(bag) if label else bag for bag, label in zip(new_bags, new_y, strict=True)]
    assert model.score(swapped, new_y) >= 0.85


@pytest.mark.parametrize("n_categories", [1, 40])
def test_needs_no_help_with_mixed_units(n_categories):
    def as_table(bags):
        category = np.random.default_rng(0).integers(n_categories, size=bags.shape[:2])
        return np.dstack([bags * [1e-3, 1, 1e4, 50, 1e6] + 1e3, np.eye(n_categories)[category]])

    bags, y, _ = make_bags(0)
    new_bags, _, truth = make_bags(1)
    model = Witness(random_state=0).fit(as_table(bags), y)
    assert average_precision_score(truth, scores(model, as_table(new_bags))) > 0.8


@pytest.mark.parametrize("wrong_labels", [0, 2])
def test_finds_a_key_that_is_one_repeated_token(wrong_labels):
    tokens = np.random.default_rng(0).integers(1, 12, size=(60, 5))
    y = np.arange(60) % 2
    tokens[y == 1, 0] = 0
    y[1 : 2 * wrong_labels : 2] = 0
    model = Witness(random_state=0).fit(np.eye(12)[tokens], y)
    assert np.concatenate(model.predict_instances(np.eye(12)[:, None])).tolist() == [1] + [0] * 11


def test_a_twin_in_a_negative_bag_rules_an_instance_out():
    rng = np.random.default_rng(0)
    pool = rng.normal(size=(150, 5))
    bags, y, truth = make_bags(0, shift=1.5)
    drawn = rng.integers(150, size=len(truth))
    bags.reshape(-1, 5)[~truth] = pool[drawn[~truth]]
    model = Witness(random_state=0).fit(bags, y)
    known = pool[np.unique(drawn[np.repeat(y == 0, 10)])]
    keys = make_bags(1, shift=1.5)[0][1::2, 0]
    assert scores(model, [np.vstack([known, keys])])[: len(known)].max() < model.threshold_


def test_word_counts_are_never_rescaled():
    one_common_word = np.append(1.2, np.linspace(0.01, 0.1, 79))
    counts = np.random.default_rng(0).poisson(one_common_word, size=(20, 6, 80))
    views = Witness(random_state=0).fit(counts, np.arange(20) % 2).evidence_.views
    assert [view.cube_root for view in views] == [False, True]
    for view in views:  # one of them subtracts the median
        assert np.diff(view.scaler.transform(counts[0] * 1.0), axis=0) == pytest.approx(
            np.diff(counts[0], axis=0)
        )


def test_dense_and_sparse_bags_can_be_mixed():
    bags, y, _ = make_bags(0)
    new_bags = [*bags[:3], *make_bags(1)[0][:3]]
    for form in (np.asarray, sparse.csr_array):
        model = Witness(random_state=0).fit([form(bag) for bag in bags], y)
        as_sparse = [sparse.csr_array(bag) for bag in new_bags]
        assert scores(model, as_sparse) == pytest.approx(scores(model, new_bags))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_sampled_centres_come_close_to_all(form):
    bags, y, _ = make_bags(0, shift=2.5)
    bags = [form(bag) for bag in bags]
    new_bags, _, truth = make_bags(1, shift=2.5)
    sampled = Witness(max_exact=150, random_state=0).fit(bags, y)
    exact = Witness(random_state=0, max_exact=None).fit(bags, y)
    areas = [average_precision_score(truth, scores(model, new_bags)) for model in (sampled, exact)]
    assert areas[0] > areas[1] - 0.03 > 0.85


def test_without_a_signal_it_warns_and_stays_near_the_base_rate():
    bags, _, _ = make_bags(0, shift=0)
    y = (np.arange(60) % 3 == 0).astype(int)
    with pytest.warns(MilrunWarning, match="no clear signal"):
        model = Witness(random_state=0).fit(bags, y)
    new_bags = make_bags(1, shift=0)[0]
    assert model.predict_proba(new_bags)[:, 1] == pytest.approx(1 / 3, abs=0.03)
    assert np.ptp(scores(model, new_bags)) < 0.02
    assert "cannot be told" in model.findings_["Key share"]


def test_the_warning_names_the_label_without_a_signal():
    bags, y, _ = make_bags(0)
    with pytest.warns(MilrunWarning, match="no clear signal for label column 1,"):
        Witness(random_state=0).fit(bags, np.column_stack([y, np.arange(60) < 30]))


def test_the_held_out_score_and_the_range_foretell_the_truth():
    model = Witness(random_state=0).fit(*make_bags(0, 160, shift=1.5)[:2])
    new_bags, new_y, _ = make_bags(1, 600, shift=1.5)
    on_new_bags = roc_auc_score(new_y, model.decision_function(new_bags))
    assert model.held_out_auc_ == pytest.approx(on_new_bags, abs=0.06)
    low, high = model.witness_rate_range_
    assert low <= min(0.2, model.witness_rate_) <= max(0.2, model.witness_rate_) <= high
    # Weak keys leave room for weaker ones that pass unseen. Clear ones do not.
    low, high = Witness(random_state=0).fit(*make_bags(0, 160)[:2]).witness_rate_range_
    assert low <= 0.2 <= high < low + 0.15


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_one_wild_value_does_no_harm(form):
    bags, y, _ = make_bags(0, shift=2)
    new_bags, _, truth = make_bags(1, shift=2)
    wild = bags.copy()
    wild[0, 0, 0] = 1e9
    models = [Witness(random_state=0).fit([form(bag) for bag in each], y) for each in (bags, wild)]
    clean, harmed = (average_precision_score(truth, scores(model, new_bags)) for model in models)
    assert harmed > clean - 0.02


def shifted(bags, seed, by):
    return bags + np.random.default_rng(seed).normal(0, by, (len(bags), 1, 5))


def test_removes_the_shifts_of_large_bags():
    bags, y, _ = make_bags(0, 20, size=60, n_keys=4)
    new_bags, _, truth = make_bags(1, 20, size=60, n_keys=4)
    model = Witness(random_state=0).fit(shifted(bags, 2, by=3), y)
    assert average_precision_score(truth, scores(model, shifted(new_bags, 3, by=3))) > 0.85


def test_keeps_a_shift_that_is_the_signal():
    bags, y, _ = make_bags(0, 20, size=60, n_keys=60, shift=2)
    new_bags, new_y, _ = make_bags(1, 20, size=60, n_keys=60, shift=2)
    model = Witness(random_state=0).fit(shifted(bags, 2, by=0.4), y)
    assert model.score(shifted(new_bags, 3, by=0.4), new_y) >= 0.9
