"""Results that a release wrote open whole, and runs carry on from them."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import milrun
from milrun.experiment.results.baselines import read_with_baselines
from milrun.experiment.results.run_file import RESULTS_FORMAT
from milrun.reporting.comparison.table import compare_folders

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(STORED / "version-2", tmp_path / "copy", ignore=shutil.ignore_patterns("models"))


def assert_holds(folds, folder):
    written = pd.read_csv(folder / "folds.csv").dropna(axis=1)
    pd.testing.assert_frame_equal(folds[written.columns], written, check_dtype=False)


@pytest.mark.parametrize(
    "folder", sorted(STORED.glob("*/results*")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_every_row_opens_without_the_folders_beside_it(folder, tmp_path):
    alone = shutil.copytree(folder, tmp_path / "alone")
    results = read_with_baselines(alone)
    assert_holds(results.folds, folder)
    assert results.run.complete and not results.run.left_out
    assert len(compare_folders([alone]).rows) == results.folds.method.nunique()


@pytest.mark.parametrize(
    ("config", "name"), [("config.yaml", "results"), ("with-baselines.yaml", "results-with-baselines")]
)
def test_a_run_computes_nothing_and_leaves_todays_format(copy, capsys, config, name):
    folds = milrun.run_experiment(copy / config, out=copy / name, jobs=1)
    assert ", 0 to compute" in capsys.readouterr().err
    assert_holds(folds, STORED / "version-2" / name)
    run = json.loads((copy / name / "run.json").read_text())
    assert run["format"] == RESULTS_FORMAT
    assert not any(cell.get("baseline") for cell in run["cells"])


def test_without_records_one_method_is_recomputed_and_the_other_rows_stay(copy):
    out = copy / "results-without-records"
    before = read_with_baselines(out).folds
    folds = milrun.run_experiment(copy / "config.yaml", out=out, methods=["norm"], jobs=1, progress=False)
    assert folds[2:].equals(before[2:])
    assert folds.accuracy.tolist() == before.accuracy.tolist()
    assert len(list(out.glob("records/*/*.gz"))) == 2
