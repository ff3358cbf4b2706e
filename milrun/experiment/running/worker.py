"""What a worker process does: hold the data, run a fold, and report its record or its failure."""

import ctypes
import functools
import os
import random
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil
from joblib.externals.loky import process_executor
from threadpoolctl import ThreadpoolController

from milrun.data.bagset import BagSet
from milrun.data.source import DataSource
from milrun.errors import MilrunError
from milrun.experiment.running.fold import Fold, Tuning, run_fold
from milrun.methods.core.packed import SharedWork

_PR_SET_PDEATHSIG = 1

# Folds arrive problem by problem, so the latest is the only one worth keeping.
_loaded: dict[str, BagSet] = {}
_latest_fold = SharedWork()
# Warning filters and global random states belong to the process, and a Dask worker may have threads.
_one_fold_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Task:
    """One fold to run. A worker loads the data from `source`, unless `on_disk` holds its files' paths."""

    number: int
    source: DataSource
    digest: str
    fold: Fold
    tuning: Tuning
    memory_bytes: int
    on_disk: BagSet | None = None


@dataclass(frozen=True)
class Outcome:
    """A task's record, or else its error in one line and as a traceback."""

    number: int
    record: dict[str, Any] | None = None
    error: str = ""
    traceback: str = ""


def remember(digest: str, data: BagSet) -> None:
    forget()
    _loaded[digest] = data


def forget() -> None:
    _loaded.clear()
    _latest_fold.clear()


def data_of(task: Task) -> BagSet:
    if task.on_disk is not None:
        return task.on_disk
    if task.digest not in _loaded:
        forget()
        with warnings.catch_warnings():
            # Planning has shown the data's warnings already.
            warnings.simplefilter("ignore")
            data = task.source.load()
        if data.digest() != task.digest:
            raise MilrunError(f"{task.source.name} changed during the run. Run again.")
        remember(task.digest, data)
    return _loaded[task.digest]


@functools.cache
def thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
    """Make an estimator repeatable even if it draws from the global generators."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002


def perform(task: Task, data: BagSet | None = None) -> Outcome:
    """Run one fold on one thread, since the order of a threaded sum can change a score."""
    try:
        with _one_fold_at_a_time, thread_pools().limit(limits=1), redirect_stdout(sys.stderr):
            data = data_of(task) if data is None else data
            with _seeded_globals(task.fold.seed):
                return Outcome(task.number, run_fold(data, task.fold, task.tuning, _latest_fold))
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, MilrunError) else f"{type(error).__name__}: "
        return Outcome(
            task.number, error=kind + " ".join(str(error).split()), traceback=traceback.format_exc()
        )


def _exit_without(parent: int) -> None:
    # os.getppid() would not do: on Windows it keeps naming a parent that has gone.
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and die with it however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # loky takes a worker that has grown by 300 MB for a leak and restarts it; here that is just the data.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    if sys.platform == "linux":
        # Unlike the thread below, this works while compiled code holds the interpreter's lock.
        with suppress(OSError, AttributeError):
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    threading.Thread(target=_exit_without, args=(parent,), daemon=True).start()
