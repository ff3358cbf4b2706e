import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import hamming_loss, label_ranking_average_precision_score, roc_auc_score

from milrun.data.bagset import BagSet
from milrun.data.source import DataSource
from milrun.errors import MilrunError
from milrun.evaluation.measures import MEASURES, SCORES
from milrun.experiment.results.folder import read_results

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")


@pytest.fixture
def tagged(monkeypatch):
    """In place of the study's file: bags with up to three labels, each shown by one instance."""
    rng = np.random.default_rng(0)
    kinds = [rng.choice(3, size=rng.integers(1, 3), replace=False) for _ in range(24)]
    data = BagSet(
        bags=[
            np.vstack([2 * np.eye(3)[kind], np.zeros(3)]) + rng.normal(0, 0.7, (len(kind) + 1, 3))
            for kind in kinds
        ],
        y=np.array([np.isin(range(3), kind) for kind in kinds], dtype=int),
        bag_ids=np.arange(24) + 100,
        instance_labels=[np.append(kind, -1) for kind in kinds],
        label_names=["cat", "dog", "eel"],
    )
    monkeypatch.setattr(DataSource, "load", lambda self: data)
    return data


def check_best_of_grid(study, name, axis, values):
    fixed = [{"name": name, "label": str(value), "params": {axis: value}, "grid": {}} for value in values]
    folds = study.run([{"name": name, "grid": {axis: values}, "best_of_grid": True}, *fixed])
    means = folds.groupby("method", sort=False).mean(numeric_only=True)
    tuned, points = means.iloc[0], means.iloc[1:]
    measured = [measure for measure in SCORES if points[measure.name].notna().all()]
    for measure in measured:
        guide = points[measure.best_with or measure.name].round(5)
        best = guide.idxmax() if MEASURES[guide.name].higher_is_better else guide.idxmin()
        assert tuned[measure.best_of_grid] == pytest.approx(points[measure.name][best], abs=1e-5), (
            measure.name
        )
    assert points.filter(like="best_of_grid").isna().all(axis=None)
    return len(measured)


@pytest.mark.parametrize(
    ("name", "axis", "values"),
    [("probes.Scoring", "shift", [-1, 0, 0.5]), ("milds", "relative_sigma", [0.1, 0.5, 2])],
)
def test_best_of_grid_is_each_measures_best_fixed_point_on_the_test_folds(study, name, axis, values):
    assert check_best_of_grid(study, name, axis, values) >= 13


def test_best_of_grid_takes_the_lowest_loss(study, tagged):
    assert check_best_of_grid(study, "milds", "relative_sigma", [0.1, 0.5, 2]) >= 19


def test_several_labels_go_through_splits_search_records_and_summaries(study, tagged):
    method = {"name": "milds", "grid": {"C": [1e-6, 10]}, "criterion": "hamming_loss"}
    folds = study.run([method])
    assert set(folds.params) == {'{"C":10}'}
    for record, row in zip(read_results(study.out).records(), folds.itertuples(), strict=True):
        y, known = tagged.y[record.test], record.instance_labels >= 0
        assert row.hamming_loss == pytest.approx(hamming_loss(y, record.bag_predictions), abs=1e-5)
        expected = label_ranking_average_precision_score(y, record.bag_scores)
        assert row.average_precision == pytest.approx(expected, abs=1e-5)
        right = record.instance_scores.argmax(axis=1) == record.instance_labels
        assert row.instance_accuracy == pytest.approx(right[known].mean(), abs=1e-5)
    assert "| Hamming loss" in (study.out / "summary.md").read_text()
    bags = pd.read_csv(study.out / "predictions.csv.gz").set_index("bag_id").sort_index()
    assert bags.label.str.get_dummies(";").to_numpy().tolist() == tagged.y.tolist()
    assert (bags.predicted.str.contains("dog", na=False) == (bags.score_dog > 0)).all()
    assert len(study.run([method], {"quick": True})) == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label_noise": 0.1}, "one label each"),
        ({"criterion": "balanced_accuracy"}, "not for several labels"),
    ],
)
def test_what_needs_one_label_is_refused_for_several(study, tagged, settings, message):
    with pytest.raises(MilrunError, match=message):
        study.run(["milds"], **settings)


def test_predictions_hold_each_bags_out_of_fold_score_under_its_id(study):
    methods = [{"name": "milds", "grid": {}}, "probes.Bare"]
    folds = study.run(methods, protocol={"folds": 4, "repeats": 2})
    bags = pd.read_csv(study.out / "predictions.csv.gz")
    assert (bags.groupby(["method", "repeat", "bag_id"]).size() == 1).all()
    assert len(bags) == 2 * 2 * 24
    assert (
        bags.label == bags.bag_id.map(dict(zip(study.table.bag_id, study.table.label, strict=True)))
    ).all()
    by_fold = bags[bags.method == "milds"].groupby(["repeat", "fold"])
    areas = [roc_auc_score(fold.label == "musk", fold.score) for _, fold in by_fold]
    assert folds.bag_roc_auc[:8].tolist() == pytest.approx(areas, abs=1e-5)
    (study.out / "records").rename(study.folder / "gone")
    study.run(methods, {"methods": "probes.Bare"}, protocol={"folds": 4, "repeats": 2})
    assert pd.read_csv(study.out / "predictions.csv.gz").equals(bags)


def test_an_interval_allows_for_the_overlap_of_folds(study):
    accuracies = study.run(["probes.Bare"], protocol={"folds": 4, "repeats": 2}).accuracy
    # Student's t for 7 degrees of freedom, and Nadeau and Bengio's variance for 6 test bags to 18.
    low = accuracies.mean() - 2.364624 * np.sqrt(accuracies.var() * (1 / 8 + 6 / 18))
    assert study.summary().accuracy_ci_low.item() == pytest.approx(low, abs=1e-5)


def test_probabilities_very_near_0_and_1_keep_their_order(study):
    study.run([{"name": "probes.Sure", "sweep": {"steepness": [1, 50]}}])
    predictions = pd.read_csv(study.out / "predictions.csv.gz")
    mild, steep = (rows.score.to_numpy() for _, rows in predictions.groupby("method", sort=False))
    assert np.abs(steep).max() > 40  # beyond 37, a probability is within 1e-16 of 0 or 1
    assert steep == pytest.approx(50 * mild, rel=1e-4)
