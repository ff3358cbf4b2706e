from importlib.util import find_spec

import numpy as np
import pytest
from scipy.special import log_expit, logit, logsumexp, softmax
from scipy.stats import rankdata
from sklearn.base import clone

import milrun
from milrun.errors import MilrunError
from milrun.methods import ABMIL, CLAM, DSMIL, BagMINet, InstanceMINet
from milrun.methods.neural import METHODS
from milrun.methods.neural.network import Outputs
from tests.conftest import needs
from tests.methods.test_common import BAGS, NEW_BAGS, Y, make_bags

needs(find_spec("torch"), "needs the extra torch")

import torch  # noqa: E402

from milrun.methods.neural import segments  # noqa: E402
from milrun.methods.neural.layers import Layers  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")

SMALL = {"hidden": [6], "max_epochs": 3, "scaling": "none", "device": "cpu", "random_state": 0}
SOME = [NEW_BAGS[0][:1], *NEW_BAGS[:4]]


def layer(model, name, inputs):
    return inputs @ model.weights_[f"{name}.weight"].T + model.weights_[f"{name}.bias"]


def encoded(model, bag):
    return np.maximum(layer(model, "encoder1", bag), 0)


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def log_mean_exp(values, axis=0):
    return logsumexp(values, axis) - np.log(len(values))


POOLS = {"max": np.max, "mean": np.mean, "log-mean-exp": log_mean_exp}


def test_reductions_over_segments_equal_those_over_each_bag():
    sizes, values = np.array([1, 4, 2, 5]), 500 * np.random.default_rng(0).normal(size=(12, 3))
    batch, bags = segments.Batch(torch.tensor(values), sizes), np.split(values, np.cumsum(sizes)[:-1])
    for name, per_bag in {
        "sum": np.sum,
        "mean": np.mean,
        "max": np.max,
        "log_mean_exp": log_mean_exp,
        "softmax": softmax,
        "ranks": lambda bag, axis: rankdata(-bag, axis=axis) - 1,
    }.items():
        expected = np.vstack([per_bag(bag, axis=0) for bag in bags])
        assert getattr(batch, name)(batch.instances).numpy() == pytest.approx(expected), name


@pytest.mark.parametrize("reused", [False, True])
def test_batches_keep_to_their_limits_and_hold_the_right_rows(reused, monkeypatch):
    monkeypatch.setattr(segments, "MOST_INSTANCES", 10)
    bags = [np.full((size, 2), [-1.0, number]) for number, size in enumerate([1, 1, 1, 1, 30, 6, 4, 1])]
    packed = ABMIL(scaling="none")._training_set(bags, [0, 1] * 4).bags
    batches = list(
        segments.Batches(packed, np.array([1]), "cpu", torch.float32, reused)(np.arange(8)[::-1], 3)
    )
    assert [chosen.tolist() for chosen, _ in batches] == [[7, 6], [5], [4], [3, 2, 1], [0]]
    for chosen, batch in batches:
        assert np.array_equal(batch.instances, np.vstack([bags[position][:, 1:] for position in chosen]))


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.75])
def test_dropout_drops_its_share_and_keeps_the_mean(rate):
    layers, ones = Layers("cpu", np.random.default_rng(0)), torch.ones(999, 101)
    assert torch.equal(layers.relu_(ones.clone(), rate), ones)
    layers.training = True
    dropped = layers.relu_(ones.clone(), rate)
    assert (dropped == 0).float().mean() == pytest.approx(rate, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    assert not torch.equal(dropped, layers.relu_(ones.clone(), rate))


def test_no_gradient_reaches_a_dropped_or_negative_unit():
    layers = Layers("cpu", np.random.default_rng(0))
    layers.training = True
    inputs = torch.linspace(-1, 1, 1000).reshape(50, 20).requires_grad_()
    outputs = layers.relu_(inputs.clone(), 0.5)
    outputs.sum().backward()
    passed = outputs > 0
    assert 200 < passed.sum() < 300
    assert torch.equal(outputs, 2 * inputs * passed)
    assert torch.equal(inputs.grad, 2.0 * passed)


@pytest.mark.parametrize("pooling", POOLS)
def test_the_minets_pool_probabilities_or_units(pooling):
    pool = POOLS[pooling]
    model = InstanceMINet(pooling=pooling, **SMALL).fit(BAGS, Y)
    expected = [pool(sigmoid(layer(model, "classifier", encoded(model, bag))), axis=0)[0] for bag in SOME]
    assert model.decision_function(SOME) == pytest.approx(logit(expected))
    model = BagMINet(pooling=pooling, **SMALL).fit(BAGS, Y)
    expected = [layer(model, "classifier", pool(encoded(model, bag), axis=0))[0] for bag in SOME]
    assert model.decision_function(SOME) == pytest.approx(expected)


@pytest.mark.parametrize("kind", [InstanceMINet, BagMINet])
def test_max_pooling_trains_alike_on_reordered_and_repeated_instances(kind):
    changed = [np.vstack([bag[::-1], bag[:2]]) for bag in BAGS]
    first, second = (kind(dropout=0, **SMALL).fit(bags, Y) for bags in (BAGS, changed))
    assert second.decision_function(changed) == pytest.approx(first.decision_function(BAGS), abs=1e-4)


@pytest.mark.parametrize("gated", [False, True])
def test_abmil_classifies_the_attended_mean(gated):
    model = ABMIL(gated=gated, **SMALL).fit(BAGS, Y)
    found = zip(
        SOME, model.attention(SOME), model.instance_scores(SOME), model.decision_function(SOME), strict=True
    )
    for bag, attention, scores, decision in found:
        h = encoded(model, bag)
        features = np.tanh(layer(model, "attention", h)) * (sigmoid(layer(model, "gate", h)) if gated else 1)
        assert attention == pytest.approx(softmax(layer(model, "attention logit", features)[:, 0]))
        assert decision == pytest.approx(layer(model, "classifier", attention @ h)[0])
        assert decision == pytest.approx(attention @ scores)


def test_abmil_has_an_attention_for_each_label():
    attention = ABMIL(**SMALL).fit(BAGS, np.column_stack([Y, 0 * Y])).attention(SOME)[1]
    assert attention[:, 0] == pytest.approx(ABMIL(**SMALL).fit(BAGS, Y).attention(SOME)[1])
    assert attention[:, 1] == pytest.approx(1 / len(attention))


def test_dsmil_attends_by_each_class_s_critical_instance():
    model = DSMIL(**SMALL | {"hidden": []}).fit(*make_bags([1, 2, 3] * 4)[:2])
    for bag, decisions in zip(SOME, model.decision_function(SOME), strict=True):
        queries = np.tanh(layer(model, "query2", np.maximum(layer(model, "query1", bag), 0)))
        critical = layer(model, "instance classifier", bag).argmax(axis=0)
        attention = softmax(queries[critical] @ queries.T / np.sqrt(128), axis=1)
        assert decisions == pytest.approx(np.diag(layer(model, "bag classifier", attention @ bag)))


def test_dsmil_averages_two_losses():
    model, logits = DSMIL(**SMALL).fit(BAGS, Y), torch.tensor([[-1.0], [2.0]])
    outputs, batch = Outputs(torch.tensor([[0.5]]), logits), segments.Batch(logits, np.array([2]))
    loss = model._losses(outputs, batch, torch.tensor([[1.0, 0.0]]))
    assert loss.item() == pytest.approx(-(log_expit(-0.5) + log_expit(-2)) / 2)


def test_clam_without_its_instance_loss_is_gated_abmil():
    expected = ABMIL(gated=True, **SMALL).fit(BAGS, Y).decision_function(SOME)
    assert np.array_equal(CLAM(instance_weight=0, **SMALL).fit(BAGS, Y).decision_function(SOME), expected)
    assert not np.allclose(CLAM(**SMALL).fit(BAGS, Y).decision_function(SOME), expected)


@pytest.mark.parametrize("subtyping", [False, True])
def test_clam_s_loss_by_hand(subtyping):
    model = CLAM(subtyping=subtyping, **SMALL).fit(BAGS, Y)
    attention = torch.tensor([[0.1], [0.4], [0.15], [0.3], [0.05], [1.0]])
    heads = torch.arange(12.0).view(6, 2) / 4 - 1
    outputs = Outputs(torch.tensor([[0.5], [-1.0]]), None, attention, heads)
    losses = model._losses(outputs, segments.Batch(heads, np.array([5, 1])), torch.tensor([[0.0, 1], [1, 0]]))
    other, own = heads.numpy().T
    instance_loss = -np.mean([*log_expit(own[[1, 3]]), *log_expit(-own[[0, 4]])])
    if subtyping:
        instance_loss = (instance_loss - log_expit(-other[[1, 3]]).mean()) / 2
    assert losses.tolist() == pytest.approx(
        [-0.7 * log_expit(0.5) + 0.3 * instance_loss, -0.7 * log_expit(1)]
    )


def test_it_keeps_the_best_epoch_of_bags_that_it_never_learns_from():
    bags, y = make_bags([0] * 40)[0], Y
    settings = SMALL | {"hidden": [32], "learning_rate": 0.03, "validation_fraction": 0.25}
    model = ABMIL(**settings | {"min_epochs": 3, "max_epochs": 100, "patience": 4}).fit(bags, y)
    held_out, losses = model._held_out(clone(model)._training_set(bags, y)), model.validation_losses_
    assert np.bincount(y[held_out]).tolist() == [5, 5]
    assert model.n_epochs_ == 2 + len(losses) == 3 + losses.argmin() + 4
    loss = -log_expit((2 * y - 1) * model.decision_function(bags))[held_out].mean()
    assert loss == pytest.approx(losses.min(), rel=1e-5)
    spoiled = [100 * bag if is_out else bag for bag, is_out in zip(bags, held_out, strict=True)]
    shorter = ABMIL(**settings | {"min_epochs": 1000, "max_epochs": 3 + int(losses.argmin())}).fit(spoiled, y)
    assert np.array_equal(shorter.decision_function(SOME), model.decision_function(SOME))


@pytest.mark.parametrize("method_id", METHODS)
def test_a_seed_repeats_on_several_threads_and_leaves_torch_s_generator_alone(method_id):
    bags, y, _ = make_bags([0, 1] * 4, sizes=(200, 300))
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with torch.no_grad():  # a caller's mode must not stop the training
            first, again, other = (
                milrun.make_method(
                    method_id, **SMALL | {"hidden": [32], "max_epochs": 1, "random_state": seed}
                )
                .fit(bags, y)
                .decision_function(SOME)
                for seed in (0, 0, 1)
            )
    finally:
        torch.set_num_threads(threads)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_model_from_a_gpu_loads_without_one_but_cannot_be_fitted(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    model = CLAM(**SMALL).fit(BAGS, Y)
    expected = model.predict_proba(SOME)
    milrun.save_model(model.set_params(device="cuda"), tmp_path / "model")
    assert np.array_equal(milrun.load_model(tmp_path / "model").predict_proba(SOME), expected)
    with pytest.raises(MilrunError, match="finds no CUDA GPU"):
        model.fit(BAGS, Y)


def test_constant_features_are_left_out():
    padded = [np.hstack([np.ones((len(bag), 2)), bag]) for bag in BAGS]
    plain, wide = (ABMIL(**SMALL | {"scaling": "standard"}).fit(bags, Y) for bags in (BAGS, padded))
    assert wide.decision_function(padded) == pytest.approx(plain.decision_function(BAGS))


def test_says_when_training_diverges():
    with pytest.raises(MilrunError, match="diverged"):
        BagMINet(learning_rate=1e30, **SMALL).fit(BAGS, Y)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU, which CI has not")
@pytest.mark.parametrize("method_id", METHODS)
def test_a_gpu_agrees_with_the_cpu(method_id):
    """Dropout is off, since each device has its own random numbers."""
    bags, y, _ = make_bags([1, 2, 3] * 14)
    cpu, gpu = (
        milrun.make_method(method_id, dropout=0, max_epochs=10, device=device, random_state=0).fit(bags, y)
        for device in ("cpu", "cuda")
    )
    assert gpu.predict_proba(NEW_BAGS) == pytest.approx(cpu.predict_proba(NEW_BAGS), abs=0.01)
    assert gpu.decision_function(NEW_BAGS) == pytest.approx(
        gpu.set_params(device="cpu").decision_function(NEW_BAGS)
    )
