import errno
import fcntl
import os
import shutil

import pytest

from milrun.errors import MilrunError, MilrunWarning
from milrun.experiment.results.folder import read_results
from milrun.experiment.results.summary import summary_table
from milrun.experiment.running import locking, runner

METHODS = ["probes.Bare", "probes.Scoring"]


def contents(folder):
    return {
        path.name: path.read_bytes() for path in folder.iterdir() if path.is_file() and path.name != ".lock"
    }


@pytest.fixture
def clone(study):
    """Finished results without their records."""
    study.run(METHODS, protocol={"folds": 4, "repeats": 2})
    shutil.rmtree(study.out / "records")
    return contents(study.out)


@pytest.mark.parametrize(
    ("methods", "options", "settings"),
    [
        (METHODS, {"methods": "probes.Bare"}, {"protocol": {"folds": 4, "repeats": 2, "seed": 1}}),
        (METHODS, {}, {"protocol": {"folds": 4}}),
        (METHODS[:1], {}, {}),
        (METHODS, {}, {"name": "another", "scaling": "standard"}),
        (METHODS, {}, {"datasets": [{"path": "bags.csv", "ignore_columns": "z"}]}),
    ],
    ids=["changed and filtered", "fewer repeats", "fewer methods", "another experiment", "other data"],
)
def test_rows_that_cannot_be_restored_go_only_by_force(study, clone, methods, options, settings):
    settings = {"protocol": {"folds": 4, "repeats": 2}} | settings
    with pytest.raises(MilrunError, match=r"would remove \d+ finished rows.*--force"):
        study.run(methods, options, **settings)
    assert contents(study.out) == clone
    study.run(methods, options | {"force": True}, **settings)
    assert contents(study.out)["folds.csv"] != clone["folds.csv"]


def test_a_changed_method_replaces_its_own_rows_alone(study, clone):
    methods = [{"name": "probes.Bare", "params": {"shift": 1}}, "probes.Scoring"]
    folds = study.run(methods, {"methods": "probes.Bare"}, protocol={"folds": 4, "repeats": 2})
    assert folds.params.tolist() == ['{"shift":1}'] * 8 + ["{}"] * 8


def test_another_experiment_is_refused_even_with_records(study):
    study.run(METHODS)
    with pytest.raises(MilrunError, match="another experiment, 'study'"):
        study.run(["probes.Bare"], name="second")
    assert len(study.run(METHODS, name="renamed")) == 8


@pytest.mark.parametrize("name", ["run.json", "folds.csv", "summary.csv", "summary.md", "predictions.csv.gz"])
@pytest.mark.filterwarnings("ignore:.*written anew")
def test_a_users_own_file_goes_only_by_force(study, name):
    study.out.mkdir()
    (study.out / name).write_text("{}")
    with pytest.raises(MilrunError, match=f"{name}.*--force"):
        study.run(METHODS)
    assert contents(study.out) == {name: b"{}"}
    assert len(study.run(METHODS, {"force": True})) == 8


@pytest.mark.parametrize("name", ["run.json", "folds.csv", "predictions.csv.gz"])
@pytest.mark.parametrize("damage", [b"", b'{"format": 1, "cells": 3}'])
def test_a_damaged_file_is_rebuilt_from_records_or_else_by_force(study, name, damage):
    first = study.run([study.spy()])
    study.calls()
    (study.out / name).write_bytes(damage)
    with pytest.warns(MilrunWarning, match=f"{name}.*written anew"):
        assert study.run([study.spy()]).equals(first)
    assert not study.calls()
    shutil.rmtree(study.out / "records")
    (study.out / name).write_bytes(damage)
    with pytest.raises(MilrunError, match=f"{name}.*--force"):
        study.run([study.spy()])
    with pytest.warns(MilrunWarning, match="written anew"):
        assert study.scores(study.run([study.spy()], {"force": True})) == study.scores(first)


def test_a_truncated_table_is_never_complete_and_no_cut_number_is_read(study, clone):
    whole, text = read_results(study.out).folds, clone["folds.csv"]
    last_row = text.rindex(b"\n", 0, -1) + 1
    for length in (last_row, last_row + 3, last_row + 27, len(text) - 25, len(text) // 2):
        (study.out / "folds.csv").write_bytes(text[:length])
        with pytest.warns(MilrunWarning, match="folds.csv is incomplete"):
            results = read_results(study.out)
        assert results.folds.equals(whole[: len(results.folds)])
        assert not results.run.complete
        assert summary_table(results).status.tolist()[-1] in ("partial", "not run")
    study.run(METHODS, {"methods": "probes.Bare"}, protocol={"folds": 4, "repeats": 2})
    assert not study.run_json()["complete"]


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_does_not_stop_a_run(study, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    study.out.mkdir()
    (study.out / ".lock").touch()
    assert len(study.run(METHODS)) == 8
    assert [path.name for path in study.out.glob("*.lock")] == [".lock"]


def test_without_locks_a_run_never_writes_over_one_that_overtook_it(study, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.setattr(runner, "_compute", compute)
        study.run(["probes.Scoring"], name="second")
        return compute(*arguments)

    compute = runner._compute
    monkeypatch.setattr(locking, "_supports_locks", lambda _: False)
    monkeypatch.setattr(runner, "_compute", overtaken)
    with pytest.raises(MilrunError, match="Another run has written"):
        study.run(["probes.Bare"])
    assert set(read_results(study.out).folds.method) == {"probes.Scoring"}


@pytest.mark.parametrize(
    ("trouble", "error", "settings"),
    [
        ("raise", RuntimeError, {}),
        ("raise", RuntimeError, {"protocol": {"folds": 4, "seed": 1}}),
        ("interrupt", KeyboardInterrupt, {"protocol": {"folds": 4, "seed": 1}}),
        ("interrupt", KeyboardInterrupt, {"protocol": {"folds": 4, "repeats": 2}}),
    ],
)
def test_rows_without_records_stay_until_their_replacements_are_finished(
    study, capsys, trouble, error, settings
):
    study.run([study.troubled(None), "probes.Bare"])
    shutil.rmtree(study.out / "records")
    before = contents(study.out)
    with pytest.raises(error) as stop:
        study.run([study.troubled(trouble), "probes.Bare"], {"progress": True}, **settings)
    assert "left as they were" in str(stop.value) + capsys.readouterr().err
    assert contents(study.out) == before
    methods = [study.troubled(None), "probes.Bare"]
    study.run(methods, **settings)
    fresh = study.run(methods, {"out": study.folder / "fresh"}, **settings)
    assert study.scores(read_results(study.out).folds) == study.scores(fresh)


def test_by_force_a_failure_takes_the_place_of_a_row_without_a_record(study):
    study.run([study.troubled(None)])
    shutil.rmtree(study.out / "records")
    with pytest.raises(RuntimeError):
        study.run([study.troubled("raise")], {"force": True})
    assert study.summary().status.tolist() == ["failed"]


def test_a_users_own_records_folder_is_not_taken_for_a_runs(study):
    ignored = study.out / "records" / ".gitignore"
    ignored.parent.mkdir(parents=True)
    ignored.write_text("patients/\n")
    (study.out / "summary.md").write_text("My notes")
    with pytest.raises(MilrunError, match=r"summary\.md.*--force"):
        study.run(METHODS)
    (study.out / "summary.md").unlink()
    study.run(METHODS)
    assert ignored.read_text() == "patients/\n"


def test_a_repeated_row_is_damage_and_never_counts_twice(study):
    first = study.run(METHODS)
    lines = (study.out / "folds.csv").read_text().splitlines(keepends=True)
    (study.out / "folds.csv").write_text("".join([*lines[:2], lines[1], *lines[3:]]))
    with pytest.raises(MilrunError, match="row 2 repeats the fold of an earlier row"):
        read_results(study.out)
    with pytest.warns(MilrunWarning, match="written anew"):
        assert study.run(METHODS).equals(first)
