"""`milrun fit` on synthetic slides of 10,000 patches x 1,024 features: its memory, time and scores.

The slides take 41 MB each, 19 GB in all. They go to a temporary folder, unless --folder is to keep them.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import h5py
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.measuring import print_table, timed, verdict
from benchmarks.slides_data import synthetic_slides, write_slides

_PATCHES, _FEATURES, _PROJECTED = 10_000, 1_024, 64
_TEST_SLIDES = 60
_SAME_MEMORY = 1.25  # the largest ratio that counts as about the same
Slides = list[tuple[Path, int]]


@dataclass
class Cost:
    cpu: float
    elapsed: float
    gigabytes: float | None = None

    def row(self, what: str) -> dict[str, str]:
        peak = f"{self.gigabytes:.2f}" if self.gigabytes else ""
        return {
            "": what,
            "CPU (s)": f"{self.cpu:.1f}",
            "Elapsed (s)": f"{self.elapsed:.0f}",
            "Peak (GB)": peak,
        }


def run_milrun(*arguments: Any) -> Cost:
    """The real command, on one thread. Its peak includes whatever it has mapped."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    command, started = [sys.executable, "-m", "milrun", *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, env=os.environ | threads, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"milrun {arguments[0]} failed.")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9)


def listed(folder: Path) -> Slides:
    labels = pd.read_csv(folder / "labels.csv")
    return [(folder / f"{name}.h5", label) for name, label in labels.itertuples(index=False)]


def write_folders(folder: Path, count: int) -> tuple[Path, Path, Path]:
    """The training slides, links to a tenth of them, and the test slides."""
    every, tenth, test = folder / str(count), folder / f"tenth-of-{count}", folder / "test"
    for place, numbers in ((test, range(_TEST_SLIDES)), (every, range(_TEST_SLIDES, _TEST_SLIDES + count))):
        if not place.exists():
            write_slides(place, synthetic_slides(numbers, _PATCHES, _FEATURES))
    if not tenth.exists():
        tenth.mkdir()
        pd.read_csv(every / "labels.csv")[: count // 10].to_csv(tenth / "labels.csv", index=False)
        for path, _ in listed(tenth):
            path.symlink_to((every / path.name).absolute())
    return every, tenth, test


def read_and_project(slides: Slides) -> Cost:
    axes = np.random.default_rng(0).standard_normal((_FEATURES, _PROJECTED), dtype=np.float32)

    def work() -> None:
        for path, _ in slides:
            with h5py.File(path) as file:
                np.matmul(file["features"][:], axes)

    started = time.perf_counter()
    return Cost(timed(work)[0], time.perf_counter() - started)


def scores(predictions: Path) -> tuple[float, float]:
    """Slide AUC and patch AUC-PR, from the files that `milrun predict` wrote."""
    slides, patches = (pd.read_csv(predictions / name) for name in ("bags.csv", "instances.csv"))
    return (
        roc_auc_score(slides.true_label, slides.score),
        average_precision_score(patches.true_is_key, patches.score),
    )


@click.command(help=__doc__)
@click.option("--folder", type=click.Path(path_type=Path), help="Keeps the slides for reuse.")
@click.option("--slides", "count", type=click.IntRange(min=40), default=400, show_default=True)
def main(folder: Path | None, count: int) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        report(folder or Path(temporary), count)


def report(folder: Path, count: int) -> None:
    every, tenth, test = write_folders(folder, count)
    model, predictions = folder / "model.milrun", folder / "predictions"
    run_milrun("fit", tenth, "--out", model)  # compiles
    few, fit = (run_milrun("fit", place, "--out", model) for place in (tenth, every))
    predicting = run_milrun("predict", model, test, "--out", predictions)
    auc, patch_auc_pr = scores(predictions)
    floor, floor_of_test = read_and_project(listed(every)), read_and_project(listed(test))
    print_table(
        [
            few.row(f"milrun fit, {count // 10} slides"),
            fit.row(f"milrun fit, {count} slides")
            | {"Slide AUC": f"{auc:.2f}", "Patch AUC-PR": f"{patch_auc_pr:.2f}"},
            predicting.row(f"milrun predict, {_TEST_SLIDES} slides"),
            floor.row(f"Reading and projecting {count} slides"),
        ]
    )

    def ratios(one: Cost, other: Cost) -> str:
        return f"{one.cpu / other.cpu:.1f}x ({one.elapsed / other.elapsed:.1f}x elapsed)"

    growth = fit.gigabytes / few.gigabytes
    targets = [
        ("Under 2 GB", f"{fit.gigabytes:.2f} GB", fit.gigabytes < 2),
        ("At most 10x the time of reading and projecting", ratios(fit, floor), fit.cpu <= 10 * floor.cpu),
        (
            "Predicting in at most 4x the time of reading",
            ratios(predicting, floor_of_test),
            predicting.cpu <= 4 * floor_of_test.cpu,
        ),
        ("Ten times the slides in at most 12x the time", ratios(fit, few), fit.cpu <= 12 * few.cpu),
        (f"and at most {_SAME_MEMORY}x the memory", f"{growth:.2f}x", growth <= _SAME_MEMORY),
    ]
    print_table([{"Target": name, "Measured": value, "": verdict(met)} for name, value, met in targets])


if __name__ == "__main__":
    main()
