"""What a release stored must open in every later one. The files in stored/ are never regenerated."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import milrun
from milrun.experiment.results.folder import read_results
from milrun.methods.core.catalogue import method_class, method_ids
from tests.conftest import needs_extra_of

STORED = Path(__file__).parent / "stored"
VERSIONS = pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda folder: folder.name)


@pytest.mark.parametrize("path", sorted(STORED.glob("*/models/*.milrun")), ids=lambda path: path.stem)
def test_a_stored_model_predicts_as_it_did(path):
    expected = json.loads((path.parents[1] / "expected.json").read_text())
    if path.stem in method_ids():
        needs_extra_of(method_class(path.stem))
    model, bags = milrun.load_model(path), expected["bags"]
    calls = {
        "decisions": model.decision_function,
        "probabilities": lambda bags: model.predict_proba(bags),
        "instance_scores": lambda bags: np.concatenate(model.instance_scores(bags)),
    }
    for output, call in calls.items():
        if output == "decisions" or path.stem in expected.get(output, {}):
            np.testing.assert_allclose(call(bags), expected[output][path.stem], rtol=1e-4, atol=1e-6)
    if labels := expected.get("instance_labels", {}).get(path.stem):
        assert np.concatenate(model.predict_instances(bags)).tolist() == labels


@pytest.mark.parametrize(("name", "data"), [("table", "table"), ("texts", "texts"), ("own", "table")])
def test_a_model_from_the_command_reads_and_scores_as_it_did(name, data, monkeypatch):
    monkeypatch.chdir(STORED / "version-2" / "commands")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    model = milrun.load_model(f"{name}.milrun", trust=["own_mean.OwnMean"])
    found, expected = milrun.predict(model, f"{data}.csv").bags, pd.read_csv(f"{name}-expected.csv")
    assert found.label.tolist() == expected.label.tolist()
    np.testing.assert_allclose(found.score, expected.score, rtol=1e-4, atol=1e-6)


@VERSIONS
def test_stored_results_open_and_the_stored_config_still_gives_them(folder, tmp_path):
    stored = read_results(shutil.copytree(folder / "results", tmp_path / "stored"))
    folds = milrun.run_experiment(folder / "config.yaml", out=tmp_path / "fresh", jobs=1)
    assert set(stored.folds.columns) <= set(folds.columns)
    assert stored.folds["accuracy"].tolist() == folds["accuracy"].tolist()
    assert len(list(stored.records("gaussians", "", "small grid"))) == 2
