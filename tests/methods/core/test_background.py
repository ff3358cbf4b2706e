"""Key instances of several classes, among instances of no class."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from milrun import MilrunError, load_model, make_method, save_model
from milrun.methods.core.background import background_class
from milrun.methods.core.catalogue import method_class
from tests.conftest import classifier_ids

pytestmark = pytest.mark.filterwarnings("ignore")


def subtypes(names, seed, n_bags=45):
    """Bags of 8 instances. Except in the class "normal", the first two are keys of the bag's class."""
    bags, y = np.random.default_rng(seed).normal(size=(n_bags, 8, 3)), np.resize(names, n_bags)
    truth = np.full((n_bags, 8), "normal", dtype="U9")
    for axis, name in enumerate(names):
        if name != "normal":
            bags[y == name, :2, axis] += 8
            truth[y == name, :2] = name
    return list(bags), y, truth


@pytest.mark.parametrize("method_id", ["witness", "milr"])
def test_a_normal_class_is_the_background(method_id, tmp_path):
    names = ["ductal", "lobular", "normal"]
    save_model(make_method(method_id, random_state=0).fit(*subtypes(names, 0)[:2]), tmp_path / "model")
    model, (bags, y, truth) = load_model(tmp_path / "model"), subtypes(names, 1)
    assert model.background_ == "normal" and model.score(bags, y) > 0.95
    assert np.mean(np.array(model.predict_instances(bags)) == truth) > 0.97
    scores = np.concatenate(model.instance_scores(bags))
    assert np.mean(model.classes_[scores.argmax(axis=1)] == truth.ravel()) > 0.97
    for name, column in zip(names, scores.T, strict=True):
        assert average_precision_score(truth.ravel() == name, column) > 0.97


def test_the_background_is_the_likeliest_class_when_it_is_predicted():
    model = make_method("milr").fit(*subtypes(["ductal", "lobular", "normal"], 0)[:2])
    halfway = [np.array([[shift, 0.0, 0.0], [0.0, shift, 0.0]]) for shift in np.linspace(0, 8, 400)]
    predicted = model.predict(halfway)
    assert "normal" in predicted and len(set(predicted)) > 1
    assert np.array_equal(model.classes_[model.predict_proba(halfway).argmax(axis=1)], predicted)


def test_the_command_calls_only_the_subtypes_instances_key(milrun_command, tmp_path):
    bags, y, truth = subtypes(["ductal", "lobular", "normal"], 0)
    table = pd.DataFrame(np.concatenate(bags), columns=["a", "b", "c"])
    table.assign(bag_id=np.arange(len(y)).repeat(8), label=y.repeat(8)).to_csv(
        tmp_path / "t.csv", index=False
    )
    milrun_command("fit", "t.csv", "--method", "milr", "--no-tune")
    result = milrun_command("predict", "model.milrun", "t.csv")
    assert result.returncode == 0, result.stderr
    instances = pd.read_csv(tmp_path / "predictions" / "instances.csv")
    assert instances.is_key.tolist() == (instances.label != "background").tolist()
    assert np.mean(instances.is_key == (truth.ravel() != "normal")) > 0.97


def test_without_such_a_class_the_background_has_to_be_asked_for():
    names = ["a", "b", "c"]
    model = make_method("witness", random_state=0).fit(*subtypes(names, 0)[:2])
    bags, _, truth = subtypes(names, 1)
    assert np.array_equal(
        model.predict_instances(bags), model.classes_[np.argmax(model.instance_scores(bags), 2)]
    )
    assert np.mean(np.array(model.predict_instances(bags, background="normal")) == truth) > 0.97


def test_a_numbered_class_can_be_named_as_the_background():
    bags, y, truth = subtypes(["normal", "x", "y"], 0)
    codes = np.unique(y, return_inverse=True)[1]
    model = make_method("milr", background_label=0).fit(bags, codes)
    assert np.mean((np.array(model.predict_instances(bags)) == 0) == (truth == "normal")) > 0.97
    assert set(np.concatenate(model.predict_instances(bags, background="stroma"))) == {"stroma", 1, 2}
    with pytest.raises(MilrunError, match="The background 7 is not a bag label"):
        make_method("milr", background_label=7).fit(bags, codes)
    with pytest.raises(MilrunError, match="has key instances"):
        make_method("milr", background_label=1).fit(bags, codes % 2)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["Benign", "Invasive", "Normal"], "Normal"),
        (["macro", "micro", "negative"], "negative"),
        (["negative", "neutral", "positive"], None),
        ([0, 1, 2], None),
    ],
)
def test_the_background_is_recognised_by_name(classes, expected):
    assert background_class(classes, None) == expected


KINDS = [method_class(each) for each in classifier_ids()]


@pytest.mark.parametrize(
    "kind",
    [kind for kind in KINDS if kind.scores_instances and not (kind.needs_instance_labels or kind.extra)],
    ids=lambda kind: kind.id,
)
def test_every_detector_keeps_its_shapes(kind):
    bags, y, _ = subtypes(["ductal", "normal", "tubular"], 0, n_bags=9)
    model = kind(random_state=0).fit(bags, y)
    scores, labels = np.array(model.instance_scores(bags)), np.array(model.predict_instances(bags))
    assert (model.decision_function(bags).shape, scores.shape, labels.shape) == ((9, 3), (9, 8, 3), (9, 8))
    assert np.ptp(scores[..., 1] + scores[..., ::2].max(axis=2)) < 1e-9
