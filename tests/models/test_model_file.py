import io
import json
import pickle
import warnings
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from milrun import load_dataset, load_model, make_method, save_model
from milrun.errors import MilrunError
from milrun.models import model_file
from milrun.models.model_encoding import Decoder, Encoder
from milrun.numerics.state import State
from tests.conftest import classifier_ids, needs_extra_of

TOY = load_dataset("gaussians", bags_per_class=9)
NEW_BAGS = load_dataset("gaussians", seed=1).bags


def fitted(method_id, bags=TOY.bags, y=TOY.y, **params):
    model = make_method(method_id, **{"random_state": 0} | params)
    needs_extra_of(model)
    truth = {"instance_labels": TOY.instance_labels} if model.needs_instance_labels else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(bags, y, **truth)


def outputs(model, bags):
    per_bag = [model.predict(bags), model.decision_function(bags)]
    if model.scores_instances:
        per_bag += [*model.predict_instances(bags), *model.instance_scores(bags)]
    return [(values.dtype, values.tolist()) for values in per_bag]


@pytest.mark.parametrize("case", ["positive class first", "sparse", "three classes"])
@pytest.mark.parametrize("method_id", classifier_ids())
def test_every_method_predicts_identically_after_loading(method_id, case, tmp_path):
    bags, new_bags, y = TOY.bags, NEW_BAGS, np.where(TOY.y, "musk", "non-musk")
    if case == "sparse":
        bags, new_bags, y = [*map(sparse.csr_array, bags)], [*map(sparse.csr_array, new_bags)], TOY.y
    elif case == "three classes" and not make_method(method_id).needs_instance_labels:
        y = np.repeat([3, 5, 7], 6)
    model = fitted(method_id, bags, y)
    save_model(model, tmp_path / "first")
    loaded = load_model(tmp_path / "first")
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    assert outputs(loaded, new_bags) == outputs(model, new_bags)
    assert {name for name in vars(model) if name.endswith("_")} <= set(vars(loaded))


def test_a_model_loads_in_a_fresh_process_and_always_gives_the_same_bytes(milrun_command, tmp_path):
    for name in ("first", "second"):
        save_model(fitted("milds"), tmp_path / name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert milrun_command("predict", "first", "gaussians").returncode == 0


def test_awkward_values_survive():
    values = {
        1: (np.float32(0.1), np.int8(3), np.True_, np.str_("é"), float("inf"), None),
        "type": np.array(["a", 1], dtype=object),
        (1, 2): [np.asfortranarray(np.eye(2, 3)), np.zeros((0, 4), dtype=np.uint8)],
    }
    encoder = Encoder()
    tree = json.loads(json.dumps(encoder.encode(values), allow_nan=False))
    assert repr(Decoder(encoder.arrays.__getitem__).decode(tree)) == repr(values)


def test_parameters_that_json_lacks_survive(tmp_path):
    model = fitted("misvm-instance", class_weight={0: 1, 1: 2.5}, random_state=np.random.RandomState(4))
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.class_weight == {0: 1, 1: 2.5}
    assert loaded.random_state.rand() == model.random_state.rand()


def test_only_fitted_milrun_methods_are_saved(tmp_path):
    class Changed(type(make_method("norm"))):
        pass

    for model, message in [
        (SVC(), "not a SVC"),
        (make_method("milds"), "not fitted"),
        (Changed().fit(TOY.bags, TOY.y), "cannot hold a Changed"),
    ]:
        with pytest.raises(MilrunError, match=message):
            save_model(model, tmp_path / "model")
    assert list(tmp_path.iterdir()) == []


def version_1_file(path, edit=lambda text: text, weights=(2.0,)):
    """Written out by hand, as every release must read it: f(x) = 2 exp(-|(x - 1) / 2 - (1, 0)|² / 2) - 1."""
    text = """{"format": "milrun model", "version": 1, "milrun": "0.1.0", "model": {
        "type": "method", "id": "misvm-instance", "params": {"C": 4}, "fitted": {
            "classes_": {"type": "array", "number": 0}, "pos_label_": "yes", "n_features_in_": 2,
            "scaler_": {"type": "state", "name": "Scaler", "fields": {
                "shift": {"type": "array", "number": 1}, "factor": {"type": "array", "number": 2}}},
            "svm_": {"type": "state", "name": "GaussianExpansion", "fields": {
                "anchors": {"type": "state", "name": "Anchors", "fields": {
                    "points": {"type": "array", "number": 3}, "rows": null}},
                "weights": {"type": "array", "number": 4}, "intercept": -1.0, "gamma": 0.5}}}}}"""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", edit(text))
        for number, values in enumerate([["no", "yes"], [1.0, 1.0], [0.5, 0.5], [[1.0, 0.0]], weights]):
            np.save(buffer := io.BytesIO(), np.array(values))
            archive.writestr(f"arrays/{number}.npy", buffer.getvalue())
    return path


def test_a_file_of_version_1_opens(tmp_path):
    model = load_model(version_1_file(tmp_path / "model"))
    bags = [np.array([[3.0, 1.0], [3.0, 5.0]]), np.array([[3.0, 5.0]])]
    assert model.predict(bags).tolist() == ["yes", "no"]
    np.testing.assert_allclose(model.instance_scores(bags)[0], [1, 2 * np.exp(-2) - 1], rtol=1e-6)


@dataclass
class UsersState(State):
    shift: object
    factor: object


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 4', "format version 4.*upgrade"),
        ('"version": 1', '"version": "one"', "damaged"),
        ("milrun model", "other model", "not a milrun model"),
        ("misvm-instance", "collections.Counter", "the method collections.Counter"),
        ('"Scaler"', '"UsersState"', "the state UsersState"),
        ('"C"', '"D"', "the parameter D"),
        ('"gamma"', '"width"', "the field GaussianExpansion.width"),
        ('"pos_label_"', '"predict"', "damaged"),
        ('"svm_"', '"other_"', "damaged"),
        ('"number": 4', '"number": 5', "damaged"),
        ('"number": 3', '"number": 0', "damaged"),
        ('"type": "method"', '"type": "function"', "damaged"),
        pytest.param("-1.0", "[" * 100_000 + "]" * 100_000, "damaged", id="deep nesting"),
    ],
)
def test_strange_content_is_refused(old, new, message, tmp_path):
    with pytest.raises(MilrunError, match=message):
        load_model(version_1_file(tmp_path / "model", lambda text: text.replace(old, new)))


def test_pickles_are_never_opened(tmp_path):
    marker = tmp_path / "unpickled"

    class LeavesAMark:
        def __reduce__(self):
            return marker.touch, ()

    (tmp_path / "pickled").write_bytes(pickle.dumps(LeavesAMark()))
    for path in (tmp_path / "pickled", version_1_file(tmp_path / "model", weights=[LeavesAMark()])):
        with pytest.raises(MilrunError, match=path.name):
            load_model(path)
    assert not marker.exists()


def test_other_files_are_named_as_such(tmp_path):
    np.savez(tmp_path / "data.npz", x=[1])
    (tmp_path / "empty").touch()
    for name, message in [("data.npz", "not a milrun"), ("empty", "not a milrun"), ("absent", "Cannot read")]:
        with pytest.raises(MilrunError, match=message):
            load_model(tmp_path / name)


def test_damage_is_refused_or_harmless(tmp_path):
    path = version_1_file(tmp_path / "model")
    whole, expected, refused = path.read_bytes(), outputs(load_model(path), NEW_BAGS[:2]), 0
    for at in range(0, len(whole), 5):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert outputs(load_model(path), NEW_BAGS[:2]) == expected
            except MilrunError:
                refused += 1
    assert refused > len(whole) / 5


@pytest.mark.parametrize("limit", ["MAX_JSON_BYTES", "MAX_TOTAL_BYTES"])
def test_limits_hold_for_loading_and_saving(limit, tmp_path, monkeypatch):
    model = load_model(path := version_1_file(tmp_path / "model"))
    monkeypatch.setattr(model_file, limit, 100)
    for step in (lambda: load_model(path), lambda: save_model(model, path)):
        with pytest.raises(MilrunError, match="beyond the limit"):
            step()
