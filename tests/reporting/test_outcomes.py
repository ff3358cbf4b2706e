"""Numbers and survival times, from stored predictions to tables and plots."""

import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import milrun
from milrun.experiment.results.folder import read_results
from milrun.reporting.comparison.table import compare_folders
from milrun.reporting.comparison.writing import comparison_text
from milrun.reporting.figures.charts import kaplan_meier
from milrun.reporting.page import outcomes
from milrun.reporting.page.report import report_html
from milrun.reporting.study import Study
from tests.conftest import needs

ESTIMATOR = """
class Top:
    def __init__(self, factor=1.0):
        self.factor = factor

    def fit(self, bags, y):
        pass

    def predict(self, bags):
        return [self.factor * bag.max() for bag in bags]
"""
UNIT = 1e-12


@pytest.fixture
def run(tmp_path, monkeypatch):
    """An experiment on 40 bags, whose value rises and whose time falls with their largest feature."""
    random = np.random.default_rng(0)
    features = random.uniform(1, 2, size=(40, 2))
    top = features.max(axis=1)
    bags = pd.DataFrame({"bag_id": [f"b{number}" for number in range(40)], "event": np.arange(40) % 4 > 0})
    bags = bags.assign(value=UNIT * (top + random.normal(0, 0.05, 40)), time=10 - top).astype({"event": int})
    (tmp_path / "tops.py").write_text(ESTIMATOR)
    monkeypatch.chdir(tmp_path)

    def experiment(factors, columns, **settings):
        bags[["bag_id", *columns.values()]].loc[np.repeat(range(40), 2)].assign(x=features.ravel()).to_csv(
            "bags.csv", index=False
        )
        methods = [
            {"name": "tops.Top", "label": name, "params": {"factor": factors[name]}} for name in factors
        ]
        config = {"datasets": [{"path": "bags.csv", **columns}], "methods": methods, "protocol": {"folds": 8}}
        milrun.run_experiment(config | settings, out="out", jobs=1, progress=False)
        predictions = pd.read_csv("out/predictions.csv.gz").query("method == 'right'").set_index("bag_id")
        return tmp_path / "out", predictions.loc[bags.bag_id], bags.assign(top=top)

    yield experiment
    sys.modules.pop("tops", None)


def test_the_lowest_error_wins_everywhere_whatever_its_units(run):
    out, predictions, bags = run(
        {"wrong": 2 * UNIT, "right": UNIT}, {"value_column": "value"}, best_of_grid=True
    )
    np.testing.assert_allclose(
        predictions[["label", "predicted"]], np.column_stack([bags.value, UNIT * bags.top])
    )
    table = compare_folders([out], control="wrong")
    assert (table.measure.name, table.mean_ranks) == ("rmse", {"right": 1, "wrong": 2})
    row = next(line for line in comparison_text(table, "markdown").splitlines() if line.startswith("| right"))
    assert "↑**" in row
    rmse = read_results(out).folds.query("method == 'right'").rmse.mean()
    assert float(row.split("**")[1].split()[0]) == pytest.approx(rmse, rel=0.01)
    summary = pd.read_csv(out / "summary.csv").iloc[1]
    assert 0 < summary.rmse_ci_low < summary.rmse_mean < summary.rmse_ci_high
    assert "Best of grid is the RMSE" in (out / "summary.md").read_text()
    page = report_html([out])
    assert "Predicted against true values" in page and "Precision and recall" not in page
    assert "Bottom left is best" in page


def test_the_plot_of_numbers_has_each_bag_once(run, monkeypatch):
    out, _, bags = run({"right": UNIT}, {"value_column": "value"}, protocol={"folds": 2, "repeats": 2})
    monkeypatch.setattr(outcomes, "chart", lambda figures, *_: figures)
    ((figure,),) = outcomes.values_section(Study(read_results(out))).blocks[0].blocks
    points = sorted(figure.axes[0].collections[0].get_offsets().tolist())
    np.testing.assert_allclose(points, sorted(zip(bags.value, UNIT * bags.top, strict=True)))


def test_leaving_one_out_gives_the_root_of_all_squared_errors(run):
    out, _, bags = run({"right": UNIT}, {"value_column": "value"}, protocol={"kind": "leave-one-out"})
    expected = np.sqrt(np.mean((bags.value - UNIT * bags.top) ** 2))
    assert pd.read_csv(out / "summary.csv").rmse_mean[0] / expected == pytest.approx(1, abs=1e-5)


def test_survival_is_stored_counted_compared_and_drawn(run):
    out, predictions, bags = run({"wrong": -1, "right": 1}, {"time_column": "time", "event_column": "event"})
    np.testing.assert_allclose(
        predictions[["true_time", "true_event", "predicted"]], bags[["time", "event", "top"]]
    )
    assert "30 events and 10 censored" in (out / "summary.md").read_text()
    assert "**100.0 ± 0.0**" in comparison_text(compare_folders([out], percent=True), "markdown")
    assert "Kaplan-Meier curves" in report_html([out])


def test_the_curves_are_those_of_scikit_survival():
    needs(find_spec("sksurv"), "needs scikit-survival")
    from sksurv.nonparametric import kaplan_meier_estimator

    random = np.random.default_rng(0)
    event, time, is_high = random.random(80) < 0.6, random.integers(1, 20, 80) + 0.0, random.random(80) < 0.5
    low, _, high, _ = kaplan_meier("", event, time, is_high).axes[0].lines
    for line, members in ((low, ~is_high), (high, is_high)):
        times, surviving = kaplan_meier_estimator(event[members], time[members])
        np.testing.assert_allclose(line.get_data(), [[0, *times], [1, *surviving]], atol=1e-12)


def test_risks_are_split_within_each_fold_unless_the_folds_are_single_bags():
    folds = [np.array([1.0, 2, 3, 4]), np.array([40.0, 30, 20, 10])]
    assert outcomes.has_high_risk(folds).tolist() == [0, 0, 1, 1, 1, 1, 0, 0]
    assert outcomes.has_high_risk(np.split(np.concatenate(folds), 8)).tolist() == [0] * 4 + [1] * 4
