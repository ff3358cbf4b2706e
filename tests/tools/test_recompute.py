"""Deliberate faults that the check of committed results must catch, on a small config."""

import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

import milrun
from milrun.data.targets.classes import TwoClasses
from milrun.experiment.config.loading import load_config
from milrun.experiment.planning import versions
from milrun.methods.core.catalogue import method_class
from tools import recompute

CONFIG = {
    "name": "small",
    "datasets": ["musk1"],
    "methods": [{"name": "milds", "grid": {"C": [1, 8]}}],
    "protocol": {"folds": 5},
}


@pytest.fixture(scope="module")
def computed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    milrun.run_experiment(CONFIG, out=folder, jobs=1, progress=False)
    return folder


@pytest.fixture
def committed(computed, tmp_path, monkeypatch):
    folder = shutil.copytree(computed, tmp_path / "small", ignore=shutil.ignore_patterns("records"))
    monkeypatch.setattr(recompute, "shipped_folders", lambda: {"small": folder})
    monkeypatch.setattr(recompute, "packaged_config", lambda _: load_config(CONFIG))
    return folder


def check():
    done = CliRunner().invoke(recompute.main, ["--seconds", "1000"])
    return done.exit_code, done.output


def test_one_tipped_fold_passes_and_two_do_not(committed):
    assert check() == (0, "small: refitted folds of 1 of its 1 methods.\n")
    folds = pd.read_csv(committed / "folds.csv")
    for tipped, status in (([0.03, 0, 0, 0, 0], 0), ([0.03, 0, 0.03, 0, 0], 1)):
        folds.assign(accuracy=folds["accuracy"] - tipped).to_csv(committed / "folds.csv", index=False)
        assert check()[0] == status


@pytest.mark.parametrize(
    ("tipped", "status"),
    [([0.03, 0.03, 0, 0, 0], 0), ([0.03, 0.03, 0.03, 0.03, 0], 1), ([0.03] * 5, 1)],
)
@pytest.mark.parametrize("unstable", [{0, 1}, {0, 1, 2, 3, 4}])
def test_folds_that_rounding_changes_are_replaced_and_hide_no_fault(
    committed, monkeypatch, tipped, status, unstable
):
    def refit_as_on(_, config, row):
        now = recompute._refit(config, row)
        return now | {"accuracy": now["accuracy"] - 0.1 * (row["fold"] in unstable)}

    monkeypatch.setattr(recompute, "_refit_as_on", refit_as_on)
    folds = pd.read_csv(committed / "folds.csv")
    folds.assign(accuracy=folds["accuracy"] - tipped).to_csv(committed / "folds.csv", index=False)
    assert check()[0] == status


def test_a_moved_threshold_is_caught(committed, monkeypatch):
    original = TwoClasses.labels
    monkeypatch.setattr(TwoClasses, "labels", lambda self, decisions: original(self, decisions - 0.5))
    assert "musk1 / milds differs in" in check()[1]


def test_results_of_an_older_version_are_caught(committed, monkeypatch):
    monkeypatch.setattr(method_class("milds"), "version", 99)
    monkeypatch.setattr(versions, "PROTOCOL_VERSION", 99)
    status, output = check()
    assert (status, output.count("the code has 99")) == (1, 2)


def test_results_of_another_config_are_caught(committed, monkeypatch):
    changed = CONFIG | {"methods": [{"name": "milds", "grid": {"C": [1, 8, 64]}}, "norm"]}
    monkeypatch.setattr(recompute, "packaged_config", lambda _: load_config(changed))
    status, output = check()
    assert status == 1
    assert "milds on musk1 differs from the config in grid" in output
    assert "norm on musk1 is in the config, but not in the results" in output
