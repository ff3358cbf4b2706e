import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import types

import psutil
import pytest

from milrun import files
from milrun.errors import MilrunError
from milrun.experiment.results.folder import read_results
from milrun.experiment.running import worker


def test_only_what_is_new_is_computed(study):
    first = study.run([study.spy()])
    assert len(study.calls()) == 4
    renamed = study.spy() | {"label": "renamed", "note": "A note."}
    second = study.run([study.spy("new", params={"shift": 1}), renamed], metrics=["accuracy"], alpha=0.5)
    assert (len(study.calls()), len(study.calls("new"))) == (0, 4)
    assert second.accuracy[4:].tolist() == first.accuracy.tolist()
    study.run([study.spy()], protocol={"folds": 4, "repeats": 2})
    assert len(study.calls()) == 4
    study.run([study.spy()], {"force": True})
    assert len(study.calls()) == 4


@pytest.mark.parametrize(
    "change",
    [
        {"protocol": {"folds": 4, "seed": 1}},
        {"protocol": {"folds": 3}},
        {"scaling": "standard"},
        {"label_noise": 0.1},
    ],
)
def test_a_changed_setting_reuses_nothing(study, change):
    study.run([study.spy()])
    study.calls()
    assert len(study.run([study.spy()], **change)) == len(study.calls())


def test_changed_data_or_source_reuses_nothing_unless_the_estimator_declares_a_version(study):
    def refits():
        study.run([study.spy()])
        return len(study.calls())

    source = study.folder / "probes.py"
    assert refits() == 4
    study.table.loc[0, "z"] += 1e-6
    study.save()
    assert refits() == 4
    assert refits() == 0
    source.write_text(source.read_text() + "# A comment.\n")
    assert refits() == 4
    for addition, expected in [("Spy.version = 1", 4), ("LIMIT = 1", 0), ("Spy.version = 2", 4)]:
        source.write_text(f"{source.read_text()}{addition}\n")
        del sys.modules["probes"]
        assert refits() == expected


def test_a_damaged_record_is_recomputed(study):
    first = study.run([study.spy()])
    study.calls()
    record = next(study.out.glob("records/*/*.gz"))
    record.write_bytes(record.read_bytes()[:-5])
    assert study.scores(study.run([study.spy()])) == study.scores(first)
    assert len(study.calls()) == 1


def test_a_filtered_run_keeps_unchanged_rows_without_records(study):
    def methods(shift):
        return ["probes.Bare", "probes.Scoring", study.spy(params={"shift": shift})]

    first = study.run(methods(0))
    shutil.rmtree(study.out / "records")
    second = study.run(methods(0), {"methods": ["probes.Scoring"]})
    assert study.scores(second) == study.scores(first)
    assert study.run_json()["complete"]
    with pytest.raises(MilrunError, match=r"would remove 4 finished rows.*spy on bags.*--force"):
        study.run(methods(1), {"methods": ["probes.Scoring"]})
    third = study.run(methods(1), {"methods": ["probes.Scoring"], "force": True})
    assert set(third.method) == {"probes.Bare", "probes.Scoring"}
    assert study.summary().status["spy"] == "not run"
    assert not study.run_json()["complete"]


def test_a_filtered_run_drops_rows_of_a_file_that_has_changed(study):
    datasets = [{"path": "bags.csv"}, {"path": "more.csv"}]
    study.save(name="more.csv")
    study.run(["probes.Bare"], datasets=datasets)
    assert len(study.run(["probes.Bare"], {"datasets": ["bags"]}, datasets=datasets)) == 8
    study.save(study.table.assign(x=-study.table.x), "more.csv")
    assert set(study.run(["probes.Bare"], {"datasets": ["bags"]}, datasets=datasets).dataset) == {"bags"}


@pytest.mark.parametrize("new_code", ["", "LIMIT = 1\n"])
def test_an_interrupted_run_keeps_rows_that_it_has_not_replaced(study, new_code):
    first = study.run([study.troubled(None), "probes.Bare"])
    shutil.rmtree(study.out / "records")
    with open(study.folder / "probes.py", "a") as source:
        source.write(new_code)
    with pytest.raises(KeyboardInterrupt):
        study.run([study.troubled("interrupt"), "probes.Bare"])
    assert study.scores(read_results(study.out).folds) == study.scores(first)
    assert ("Outdated" if new_code else "Partial") in (study.out / "summary.md").read_text()


def test_a_full_disk_is_one_message_and_the_run_carries_on(study, monkeypatch):
    replace, room = os.replace, iter(range(3))

    def filling(source, target):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "replace", filling)
        with pytest.raises(MilrunError, match="No space left"):
            study.run([study.spy()])
    study.calls()
    assert not list(study.out.rglob("*.tmp"))
    assert len(study.run([study.spy()])) == 4
    assert len(study.calls()) == 2


def _is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_leaves_no_worker_and_resumes(study, stop):
    methods = [study.troubled("hang"), study.spy()]
    process = study.start("experiment", study.config(methods), "--out", study.out, "--jobs", 2)
    study.wait_for(lambda: len(list(study.out.glob("records/*/*.gz"))) == 7 or process.poll() is not None)
    with pytest.raises(MilrunError, match="Another run"):
        study.run(methods)
    workers = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(stop)
    _, errors = process.communicate(timeout=120)
    assert len(workers) >= 2
    study.wait_for(lambda: all(map(_is_gone, workers)), 30)
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert "Traceback" not in errors
        assert study.summary().status.tolist() == ["partial", "complete"]
    study.calls()
    study.troubled(None)
    resumed = study.run(methods)
    assert not study.calls()
    assert study.scores(resumed) == study.scores(study.run(methods, {"out": study.folder / "fresh"}))


def test_one_label_may_have_other_settings_on_other_data(study):
    datasets = [{"path": "bags.csv", "label": label} for label in "ab"]
    methods = [
        {"name": "probes.Bare", "datasets": label, "params": {"shift": shift}}
        for label, shift in (("a", 0), ("b", 1))
    ]
    for chosen in "ab":
        folds = study.run(methods, {"datasets": chosen}, datasets=datasets)
    assert folds.params.tolist() == ['{"shift":0}'] * 4 + ['{"shift":1}'] * 4
    described = [(method["datasets"], method["params"]) for method in study.run_json()["methods"]]
    assert described == [(["a"], {"shift": 0}), (["b"], {"shift": 1})]


def test_a_change_in_a_module_that_the_estimator_uses_is_a_new_version(study, request):
    request.addfinalizer(lambda: sys.modules.pop("helping", None))
    (study.folder / "helping.py").write_text("def helper(): return 1\n")
    with open(study.folder / "probes.py", "a") as source:
        source.write("from helping import helper\n")
    study.run([study.spy()])
    (study.folder / "helping.py").write_text("def helper(): return 2\n")
    study.run([study.spy()])
    assert len(study.calls()) == 8


def test_a_worker_notices_its_parents_end_without_being_adopted(monkeypatch):
    """On Windows, getppid goes on naming the parent."""
    parent, ends = subprocess.Popen(["sleep", "60"]), []
    monkeypatch.setattr(os, "getppid", lambda: parent.pid)
    monkeypatch.setattr(os, "_exit", ends.append)
    watch = threading.Thread(target=worker._exit_without, args=(parent.pid,), daemon=True)
    watch.start()
    watch.join(0.1)
    assert not ends
    parent.kill()
    watch.join(30)
    parent.wait()
    assert ends == [1]


def test_a_class_that_is_edited_in_a_notebook_is_run_again(study, monkeypatch):
    notebook = types.ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", notebook)
    for label, recall in (("musk", 1), ("non-musk", 0)):
        cell = f"class Mine:\n fit = lambda *_: None\n predict = lambda _, bags: [{label!r}] * len(bags)"
        exec(cell, vars(notebook))
        assert study.run(["notebook.Mine"]).bag_recall.tolist() == [recall] * 4
