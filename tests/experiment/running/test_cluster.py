import json
import os
import signal
import socket

import numpy as np
import pandas as pd
import pytest

from milrun.errors import MilrunError
from milrun.experiment.results.folder import read_results

pytest.importorskip("distributed")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def start_cluster(study, tmp_path_factory, monkeypatch):
    """Starts a scheduler and workers in a folder where the user's module cannot be imported."""
    elsewhere = tmp_path_factory.mktemp("cluster")
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(elsewhere))

    def dask(*arguments):
        return study.start(*arguments, *LOOPBACK, module="dask", cwd=elsewhere)

    def start(n_workers):
        contact = elsewhere / "scheduler.json"
        scheduler = dask("scheduler", "--port", 0, "--scheduler-file", contact)
        study.wait_for(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        workers = [dask("worker", address, "--nthreads", 1, "--no-nanny") for _ in range(n_workers)]
        return address, scheduler, workers

    return start


def run_until_a_fold_hangs(study, methods, address):
    run = study.start("experiment", study.config(methods), "--out", study.out, "--scheduler", address)
    study.wait_for(lambda: (study.folder / "pid").exists() or run.poll() is not None)
    assert run.poll() is None, run.communicate()
    return run


def test_a_cluster_gives_the_local_scores_when_a_worker_is_killed(study, start_cluster, slides):
    address, _, workers = start_cluster(2)
    methods = [study.troubled("hang"), {"name": "misvm-instance", "grid": {"C": [1, 8]}}, "probes.Noisy"]
    run = run_until_a_fold_hangs(study, methods, address)
    busy = int((study.folder / "pid").read_text())
    assert busy in [worker.pid for worker in workers]
    os.kill(busy, signal.SIGKILL)
    # The workers must not need the data file.
    (study.folder / "bags.csv").unlink()
    study.troubled(None)
    _, errors = run.communicate(timeout=300)
    assert run.returncode == 0, errors

    study.save()
    local = study.run(methods, {"out": study.folder / "local"})
    assert study.scores(read_results(study.out).folds) == study.scores(local)
    places = {"here": {}, "there": {"scheduler": address}}
    here, there = (
        study.run(["probes.Bare"], options | {"out": study.folder / name}, datasets=slides)
        for name, options in places.items()
    )
    assert study.scores(here) == study.scores(there)


def test_numbers_and_survival_run_on_a_cluster_from_slides_on_disk(study, start_cluster):
    """A slide's first feature is shifted by its level, which is its value and shortens its time."""
    rng, folder = np.random.default_rng(0), study.folder / "slides"
    levels, names = rng.normal(size=36), [f"slide{number}" for number in range(36)]
    folder.mkdir()
    for name, level in zip(names, levels, strict=True):
        np.save(folder / name, rng.normal(size=(1900, 4)) + level * np.eye(4)[0])
    table = pd.DataFrame(
        {"slide": names, "level": levels, "days": np.exp(-levels), "died": rng.random(36) < 0.8}
    )
    table.to_csv(study.folder / "outcomes.csv", index=False)
    slides = {"path": str(folder), "labels_file": str(study.folder / "outcomes.csv")}
    datasets = [
        slides | {"label": "number", "value_column": "level"},
        slides | {"label": "survival", "time_column": "days", "event_column": "died"},
    ]
    folds = study.run(["auto"], {"scheduler": start_cluster(1)[0]}, datasets=datasets)
    assert folds.r2.mean() > 0.8 and folds.c_index.mean() > 0.75


def test_losing_the_scheduler_ends_the_run_with_one_message(study, start_cluster):
    address, scheduler, _ = start_cluster(1)
    run = run_until_a_fold_hangs(study, [study.troubled("hang")], address)
    scheduler.kill()
    _, errors = run.communicate(timeout=120)
    assert run.returncode == 2, errors
    assert "cluster stopped" in errors
    assert "Traceback" not in errors, errors
    assert not study.run_json()["complete"]


def test_an_absent_scheduler_is_one_message(study, monkeypatch):
    monkeypatch.setattr("milrun.experiment.running.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(MilrunError, match="Cannot reach a Dask scheduler"):
            study.run(["probes.Bare"], {"scheduler": f"tcp://127.0.0.1:{reserved.getsockname()[1]}"})
