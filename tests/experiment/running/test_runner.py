import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, precision_score, recall_score

from milrun.errors import MilrunError, MilrunWarning
from milrun.experiment.results.folder import read_results
from milrun.experiment.running import parallel
from milrun.experiment.running.runner import FoldsFailedError, run_experiment
from milrun.methods.reference.norm import Norm


def test_rows_agree_with_scikit_learn_on_the_raw_records(study):
    folds = study.run(["probes.Scoring"], alpha=0.6)
    records = list(read_results(study.out).records())
    assert len(records) == len(folds) == 4
    for record, row in zip(records, folds.itertuples(), strict=True):
        instances = study.table[np.isin(study.number, record.test)]
        truth = instances["instance_label"]
        assert row.auc_pr == pytest.approx(average_precision_score(truth, instances["x"]), abs=1e-5)
        p, r = (
            precision_score(truth, record.instance_predictions),
            recall_score(truth, record.instance_predictions),
        )
        assert (row.precision, row.recall) == pytest.approx((p, r), abs=1e-5)
        assert row.f_alpha == pytest.approx(p * r / (0.6 * p + 0.4 * r), abs=1e-5)
        assert row.accuracy == pytest.approx(np.mean(record.bag_labels == record.bag_predictions), abs=1e-5)
        expected = recall_score(record.bag_labels, record.bag_predictions, pos_label="musk")
        assert row.bag_recall == pytest.approx(expected, abs=1e-5)
    summary = study.summary().iloc[0]
    assert (summary.recall_mean, summary.recall_std) == pytest.approx(
        (folds.recall.mean(), folds.recall.std()), abs=1e-5
    )


def test_bag_scores_are_high_for_a_positive_class_that_sorts_first(study):
    folds = study.run(
        [{"name": "misvm-instance", "grid": {}}], datasets=[{"path": "bags.csv", "feature_columns": "x"}]
    )
    assert folds.bag_auc_pr.mean() > 0.8


def test_methods_share_splits_and_the_search_sees_training_bags_only(study):
    grid = {"shift": [9, 0]}
    folds = study.run([study.spy("a", grid=grid), study.spy("b", grid=grid)])
    calls = study.calls("a")
    assert calls == study.calls("b")
    assert len(calls) == 4 * (2 * 3 + 1)
    for start in range(0, 28, 7):
        *inner, outer = calls[start : start + 7]
        assert sorted(outer["train"] + outer["test"]) == list(range(24))
        assert all(sorted(call["train"] + call["test"]) == outer["train"] for call in inner)
    assert not any(call["extra"] for call in calls)
    assert {json.loads(params)["shift"] for params in folds.params} == {0}


def test_scores_do_not_depend_on_jobs_or_order(study):
    methods = ["probes.Noisy", {"name": "vf", "params": {"k": 2}, "grid": {"C": [1, 8]}}]
    alone = study.run(methods)
    together = study.run(methods[::-1], {"jobs": 2, "out": study.folder / "other"})
    together = together.sort_values("method", kind="stable", ignore_index=True)
    assert study.scores(alone) == study.scores(together)


def test_seeds_differ_by_fold_unless_one_is_given(study):
    study.run([study.spy("free"), study.spy("fixed", params={"random_state": 7})])
    assert len({call["seed"] for call in study.calls("free")}) == 4
    assert {call["seed"] for call in study.calls("fixed")} == {7}


def test_label_noise_flips_a_share_of_each_training_class(study):
    folds = study.run(["probes.Counting", study.spy("a"), study.spy("b")], label_noise=[0, 1 / 3, 1 / 9])
    assert study.calls("a") == study.calls("b")
    counted = folds[folds.method == "probes.Counting"]
    assert list(zip(counted.problem, counted.label_noise, counted.embedding_dim, strict=True)) == [
        (problem, pytest.approx(share, abs=1e-6), 11 * flips)
        for problem, share, flips in [
            ("noise=0", 0, 0),
            ("noise=0.333333", 1 / 3, 3),
            ("noise=0.111111", 1 / 9, 1),
        ]
        for _ in range(4)
    ]
    for record in read_results(study.out).records():
        assert ((record.bag_labels == "musk") == record.test % 2).all()


def test_missing_values_are_filled_from_each_fits_own_training_bags(study):
    study.table.loc[::4, "z"] = np.nan
    study.save()
    study.run([study.spy(grid={"shift": [0, 1]})], datasets=[{"path": "bags.csv", "missing": "impute"}])
    calls = study.calls()
    assert len(calls) == 28
    for call in calls:
        train, test = (study.table.z[np.isin(study.number, call[part])] for part in ("train", "test"))
        assert call["values"] == pytest.approx(train.fillna(train.median()).tolist())
        assert call["test_values"] == pytest.approx(test.fillna(train.median()).tolist())


def test_scaling_reaches_a_users_estimator_and_is_learned_from_training_bags(study):
    study.run([study.spy()], scaling="minmax")
    calls = study.calls()
    assert np.allclose([(min(call["values"]), max(call["values"])) for call in calls], [0, 1])
    assert max(max(call["test_values"]) for call in calls) > 1


@pytest.mark.parametrize(
    ("trouble", "jobs", "message"),
    [("raise", 1, "RuntimeError: no luck"), ("invent", 1, "'maybe'"), ("die", 2, "worker process died")],
)
def test_a_failed_fold_is_reported_not_averaged_and_not_stored(study, trouble, jobs, message):
    with pytest.raises(FoldsFailedError, match=message):
        study.run([study.troubled(trouble), "probes.Bare"], {"jobs": jobs})
    summary = study.summary()
    assert summary.status.tolist() == ["failed", "complete"]
    assert summary.folds.tolist() == [3, 4]
    assert np.isnan(summary.accuracy_mean["troubled"])
    assert "FAILED in 1 of 4" in (study.out / "summary.md").read_text()
    assert len(study.run([study.troubled(None), "probes.Bare"])) == 8
    assert study.run_json()["complete"]


def test_a_folds_warning_is_recorded_and_shown_once(study):
    with pytest.warns(MilrunWarning, match=r"a doubt \(troubled, in 1 of"):
        folds = study.run([study.troubled("warn")])
    assert sorted(folds.warnings) == ["", "", "", "a doubt"]


def test_instance_measures_asked_of_a_bag_classifier_stay_empty(study):
    with pytest.warns(MilrunWarning, match="Bare cannot score instances"):
        folds = study.run(["probes.Bare"], metrics=["precision"])
    assert folds.precision.isna().all()


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("oracle-svm", "true instance labels"),
        ({"name": "norm", "params": {"pos_label": "muks"}}, "'muks' is not a bag label"),
        ({"name": "misvm-bag", "params": {"class_weight": {"muks": 2}}}, "class_weight names 'muks'"),
        ({"name": "milds", "params": {"sigma": 1}, "grid": {"relative_sigma": [1, 2]}}, "has no effect"),
        ("mi-svm", "'misvm-bag' .MI-SVM. or 'misvm-instance' .mi-SVM."),
        ("absent.Class", "No module named 'absent'"),
        ("pathlib.PurePath", "has no `fit`"),
        ({"name": "probes.Bare", "grid": {"shfit": [1]}}, "Did you mean 'shift'"),
    ],
)
def test_a_hopeless_method_is_refused_before_any_work(study, method, message):
    study.save(study.table.drop(columns="instance_label"))
    with pytest.raises(MilrunError, match=message):
        study.run([study.spy(), method])
    assert not study.calls()
    assert not study.out.exists()


def test_parallelism_is_lowered_to_fit_memory(study, monkeypatch):
    monkeypatch.setattr(parallel, "available_bytes", lambda: 400 * 2**20)
    with pytest.warns(MilrunWarning, match="1 at a time, not 2"):
        assert len(study.run(["probes.Bare"], {"jobs": 2})) == 4


def test_quick_results_are_small_marked_and_apart(tmp_path):
    config = {
        "datasets": [{"name": "digits", "problems": [3, 8]}],
        "methods": ["norm"],
        "label_noise": [0, 0.1, 0.2],
    }
    folds = run_experiment(config, out=tmp_path, quick=True, jobs=1, progress=False)
    assert folds.problem.tolist() == ["3 noise=0"] * 2 + ["3 noise=0.2"] * 2
    assert [path.name for path in tmp_path.iterdir()] == ["quick"]
    assert read_results(tmp_path / "quick").run.quick
    assert "Quick run" in (tmp_path / "quick/summary.md").read_text()
    assert str(tmp_path) not in (tmp_path / "quick/run.json").read_text()


def test_labels_stay_text(study):
    labels = ["=A1", "NA", "007", "a|b <i>"]
    assert (
        study.run([{"name": "probes.Bare", "label": label} for label in labels]).method.unique().tolist()
        == labels
    )
    assert pd.read_csv(study.out / "folds.csv").method[0] == "'=A1"
    assert r"a\|b &lt;i&gt;" in (study.out / "summary.md").read_text()


def test_a_newer_results_format_is_refused_and_left_alone(study):
    study.out.mkdir()
    (study.out / "run.json").write_text('{"format": 99}')
    with pytest.raises(MilrunError, match="Upgrade milrun"):
        study.run(["probes.Bare"])
    assert study.run_json() == {"format": 99}


def test_the_memory_estimate_is_told_the_number_of_classes(study, monkeypatch):
    asked = []
    monkeypatch.setattr(Norm, "memory_needed", lambda *_, n_classes=None: asked.append(n_classes) or 0)
    study.save(study.table.drop(columns="instance_label").assign(label=study.number % 3))
    study.run(["norm"])
    assert asked[0] == 3
