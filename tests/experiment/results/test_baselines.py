import json
import shutil

import pandas as pd
import pytest

from milrun.errors import MilrunError, MilrunWarning
from milrun.experiment.results.baselines import read_with_baselines
from milrun.experiment.results.folder import read_results
from milrun.reporting.comparison.table import compare_folders
from milrun.resources import packaged

PROTOCOL = {"folds": 4, "repeats": 2}


@pytest.fixture
def earlier(study):
    """Finished results in the folder `earlier`, as a clone would have them: without records."""
    options = {"out": study.folder / "earlier"}
    folds = study.run([study.spy(), "probes.Scoring"], options, name="earlier", protocol=PROTOCOL)
    shutil.rmtree(study.folder / "earlier/records")
    study.calls()
    return folds


def test_finished_rows_are_brought_in_and_not_rerun(study, earlier):
    datasets = [{"path": "bags.csv", "label": "renamed"}]
    for _ in range(2):
        folds = study.run(["probes.Bare"], baselines=["earlier"], datasets=datasets)
    assert not study.calls()
    expected = earlier[earlier.repeat == 0].assign(dataset="renamed")
    assert folds[4:].reset_index(drop=True).equals(expected.reset_index(drop=True))
    results = read_with_baselines(study.out)
    assert results.folds.equals(folds)
    assert [(cell.baseline, cell.status) for cell in results.run.cells[1:]] == [("earlier", "complete")] * 2
    assert results.run.method("spy", "renamed").id == "probes.Spy"
    assert "earlier, not rerun: spy, probes.Scoring" in (study.out / "summary.md").read_text()
    assert study.summary().index.tolist() == ["probes.Bare", "spy", "probes.Scoring"]
    for name in ("folds.csv", "predictions.csv.gz"):
        assert set(pd.read_csv(study.out / name).method) == {"probes.Bare"}
    assert len(study.run(["probes.Bare"], datasets=datasets)) == 4


def test_some_methods_can_be_taken_and_a_shared_label_says_where_it_is_from(study, earlier):
    baselines = [{"name": "earlier", "methods": "probes.Scoring"}]
    folds = study.run(["probes.Scoring"], baselines=baselines, protocol=PROTOCOL, alpha=0.2)
    assert folds.method.unique().tolist() == ["probes.Scoring", "probes.Scoring (earlier)"]
    assert folds.f_alpha[8:].tolist() == pytest.approx(folds.f_alpha[:8].tolist(), abs=1e-5)
    assert folds.f_alpha[8:].tolist() != pytest.approx(earlier.f_alpha[8:].tolist(), abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"protocol": {"folds": 3}}, "`protocol.folds` differs: 3 against 4"),
        ({"protocol": {"folds": 4, "seed": 1}}, "`protocol.seed` differs: 1 against 0"),
        ({"protocol": {"folds": 4, "repeats": 3}}, "is 3, and the baseline has only 2"),
        ({"protocol": {"kind": "leave-one-out"}}, "`protocol.kind` differs"),
        ({"datasets": [{"path": "bags.csv", "ignore_columns": "z"}]}, "`options` differs.*ignore_columns"),
        ({"datasets": [{"path": "fewer.csv", "label": "bags"}]}, "number of bags differs: 23 against 24"),
        ({"datasets": [{"path": "other.csv", "label": "bags"}]}, "digest of the features and labels differs"),
        ({"datasets": ["other.csv"]}, "none of this config's problems. It has bags"),
        ({"label_noise": 0.1}, "On bags, `label_noise` differs: 0.1 against 0"),
        ({"baselines": [{"name": "earlier", "methods": ["spi"]}]}, "Did you mean 'spy'"),
        ({"baselines": ["milds_benchmark"]}, r"baselines\[0\].*Did you mean 'milds_benchmarks'"),
    ],
)
def test_a_difference_is_named_before_any_work(study, earlier, change, message):
    study.save(study.table[study.number < 23], "fewer.csv")
    study.save(study.table.assign(z=study.table.z + 1), "other.csv")
    with pytest.raises(MilrunError, match=message):
        study.run(["probes.Bare"], **{"baselines": ["earlier"]} | change)
    assert not study.out.exists()


def test_reports_show_a_baseline_as_it_is_now_and_wherever_both_folders_move(study, earlier):
    study.run(["probes.Bare"], baselines=["earlier"])
    methods = [study.spy(), {"name": "probes.Scoring", "params": {"shift": 9}}]
    study.run(methods, {"out": study.folder / "earlier"}, name="earlier", protocol=PROTOCOL)
    (moved := study.folder / "moved").mkdir()
    for name in ("earlier", "out"):
        shutil.move(study.folder / name, moved)
    results = read_with_baselines(moved / "out")
    assert results.folds.query("method == 'probes.Scoring'").accuracy.tolist() == [0.5] * 4
    assert len(list(results.records())) == 12


@pytest.mark.parametrize("cause", ["holds no results", "`protocol.seed` differs"])
def test_a_baseline_that_is_gone_or_has_other_splits_is_left_out_and_named(study, earlier, cause):
    study.run(["probes.Bare"], baselines=["earlier"])
    shutil.rmtree(study.folder / "earlier")
    if "seed" in cause:
        study.run(["probes.Scoring"], {"out": study.folder / "earlier"}, protocol={"folds": 4, "seed": 1})
    table = compare_folders([study.out])
    assert table.rows == ["probes.Bare"]
    assert cause in table.cautions[0] and str(study.folder) not in table.cautions[0]


def test_two_experiments_may_be_each_others_baseline(study):
    first, second = ({"out": study.folder / name} for name in "ab")
    study.run(["probes.Bare"], first)
    study.run(["probes.Scoring"], second, baselines=["a"])
    study.run(["probes.Bare"], first, baselines=["b"])
    for name in "ab":
        assert len(read_with_baselines(study.folder / name).folds) == 8


def test_a_baseline_is_never_written_to(study, earlier):
    with pytest.raises(MilrunError, match="one of this config's baselines"):
        study.run(["probes.Bare"], {"out": study.folder / "earlier", "force": True}, baselines=["earlier"])


def test_an_unfinished_cell_is_left_out(study, earlier):
    path = study.folder / "earlier/run.json"
    run = json.loads(path.read_text())
    run["cells"][0]["failed_folds"] = 1
    path.write_text(json.dumps(run))
    with pytest.warns(MilrunWarning, match="unfinished cells of spy"):
        assert "spy" not in set(study.run(["probes.Bare"], baselines=["earlier"]).method)


def test_the_shipped_results_pair_with_a_users_folds(study):
    methods = [{"name": "mild-b", "label": "mine"}, "probes.Bare"]
    folds = study.run(
        methods,
        baselines="milds_benchmarks",
        datasets=["musk1", "bags.csv"],
        protocol={"folds": 10},
    )
    shipped = read_results(packaged("results") / "milds_benchmarks").folds.query(
        "dataset == 'musk1' and repeat == 0"
    )
    on_musk = folds[folds.dataset == "musk1"]
    assert len(on_musk) == 20 + len(shipped)
    ours, theirs = (on_musk.accuracy[on_musk.method == label].to_numpy() for label in ("mine", "mild-b"))
    assert (ours == theirs).sum() >= 9  # another processor may tip a tie in one fold


def test_a_shipped_fold_that_two_baselines_bring_counts_once(study):
    baselines = [{"name": name, "methods": "milds"} for name in ("milds_benchmarks", "modern_baselines")]
    study.run(["probes.Bare"], baselines=baselines, datasets=["musk1"], protocol={"folds": 10})
    assert compare_folders([study.out]).cautions[-1].endswith("10 of the 20 folds in study.")
