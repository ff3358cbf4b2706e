import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score

from milrun import load_model, save_model
from milrun.methods.witness import opinions
from milrun.methods.witness.witness import Witness

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*predicts one class", "ignore:.*no clear signal", "error::RuntimeWarning"
)


def bags_with_companions(seed, n_bags=120):
    """A positive bag has one key. Most also have three companions, as has one negative bag in ten."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_bags) % 2
    bags = rng.normal(size=(n_bags, 8, 12))
    truth = (np.arange(8) == 0) & (y[:, None] == 1)
    bags[truth, :2] = rng.normal(2, 0.3, (y.sum(), 2))
    bags[rng.random(n_bags) < 0.1 + 0.7 * y, 1:4, 2:6] += 2.5
    return bags, y, truth.ravel()


def scores(model, bags):
    return np.concatenate(model.instance_scores(bags))


@pytest.fixture(scope="module")
def model():
    return Witness(random_state=0).fit(*bags_with_companions(0)[:2])


def test_concepts_tell_keys_from_companions_and_leave_bag_scores_alone(model, monkeypatch):
    monkeypatch.setattr(opinions, "can_seek_concepts", lambda train, blind: False)
    kernels_alone = Witness(random_state=0).fit(*bags_with_companions(0)[:2])
    new_bags, _, truth = bags_with_companions(1)
    alone, both = (average_precision_score(truth, scores(each, new_bags)) for each in (kernels_alone, model))
    assert both > max(0.85, alone + 0.2)
    assert np.array_equal(model.decision_function(new_bags), kernels_alone.decision_function(new_bags))


def test_concepts_get_a_share_no_more_often_than_chance_when_labels_mean_nothing():
    """About one fit in twenty shows a signal by chance."""
    bags, y, _ = bags_with_companions(0, 60)
    fits = [
        Witness(random_state=0).fit(bags, np.random.default_rng(seed).permutation(y)) for seed in range(20)
    ]
    shares = [fit.compact_keys_.share for fit in fits if fit.compact_keys_]
    assert len(shares) <= 1 and sum(shares) < 0.15


def test_concepts_need_two_bags_for_each_feature():
    bags, y, _ = bags_with_companions(0, 22)
    assert Witness(random_state=0).fit(bags, y).compact_keys_ is None


def test_concepts_survive_a_model_file_and_sparse_bags(model, tmp_path):
    new_bags = bags_with_companions(1, 10)[0]
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.compact_keys_.share == model.compact_keys_.share > 0
    assert np.array_equal(scores(loaded, new_bags), scores(model, new_bags))
    assert scores(model, [*map(sparse.csr_array, new_bags)]) == pytest.approx(scores(model, new_bags))
