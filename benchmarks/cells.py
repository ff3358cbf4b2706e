"""`milrun fit` and `predict` on a million cells, in an .h5ad file and in FCS files (the extra `cells`)."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.measuring import print_table, verdict

SAMPLES, MARKERS, TYPES = 40, 30, 12
RARE_SHARE = 0.01
MOST_GB, MOST_SECONDS = 4, 60
NAMES = [f"CD{number}" for number in range(1, MARKERS + 1)]


def sample(number: int, n_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Each has its own mix of types. In the odd ones, a few cells of one type have three markers more."""
    centres = np.random.default_rng(0).choice([0.3, 3.0], (TYPES, MARKERS), p=[0.7, 0.3])
    rng = np.random.default_rng(number + 1)
    types = rng.choice(TYPES, n_cells, p=rng.dirichlet(np.full(TYPES, 8)))
    is_key = rng.random(n_cells) < RARE_SHARE * (number % 2)
    values = centres[np.where(is_key, 0, types)] + rng.normal(0, 0.6, (n_cells, MARKERS))
    values[np.ix_(is_key, np.flatnonzero(centres[0] < 1)[:3])] += 2.5
    return (values + rng.normal(0, 0.1, MARKERS)).astype(np.float32), is_key


def write(path: Path, numbers: range, n_cells: int) -> np.ndarray:
    """Gives the true key cells."""
    import anndata
    import flowio

    values, keys = zip(*(sample(number, n_cells) for number in numbers), strict=True)
    table = pd.DataFrame({"sample": [f"s{number}" for number in numbers], "label": np.array(numbers) % 2})
    if path.suffix == ".h5ad":
        obs = table.loc[table.index.repeat(n_cells)].reset_index(drop=True).rename(index="cell{}".format)
        anndata.AnnData(np.concatenate(values), obs, pd.DataFrame(index=NAMES)).write_h5ad(path)
    else:
        path.mkdir()
        table.to_csv(path / "samples.csv", index=False)
        for name, events in zip(table["sample"], values, strict=True):
            with (path / f"{name}.fcs").open("wb") as file:
                flowio.create_fcs(file, (np.sinh(events) * 150).ravel().tolist(), NAMES)
    return np.concatenate(keys)


def command(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak GB, with Python's start."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "milrun", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"milrun {arguments[0]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e9


def measure(folder: Path, ending: str, n_cells: int) -> dict[str, str]:
    train, new, model, out = (folder / name for name in (f"train{ending}", f"new{ending}", "model", "out"))
    write(train, range(SAMPLES), n_cells // SAMPLES)
    is_key = write(new, range(SAMPLES, 2 * SAMPLES), n_cells // SAMPLES)
    wall, cpu, peak = command("fit", train, "--out", model)
    predicting = command("predict", model, new, "--out", out)
    bags, instances = pd.read_csv(out / "bags.csv"), pd.read_csv(out / "instances.csv", usecols=["score"])
    return {
        "Cells": f"{n_cells:,} in {ending or 'FCS files'}",
        "Fit, wall s": f"{wall:.0f}",
        "CPU s": f"{cpu:.0f}",
        "Peak GB": f"{peak:.1f}",
        "Predict, wall s / CPU s / GB": "{:.0f} / {:.0f} / {:.1f}".format(*predicting),
        "New bags' AUC": f"{roc_auc_score(bags['true_label'], bags['score']):.3f}",
        "Their cells' AUC": f"{roc_auc_score(is_key, instances['score']):.3f}",
        f"Within {MOST_SECONDS} s and {MOST_GB} GB": verdict(wall <= MOST_SECONDS and peak <= MOST_GB),
    }


def main(n_cells: int = 1_000_000) -> None:
    rows = []
    for ending in (".h5ad", ""):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(Path(folder), ending, n_cells))
    print_table(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=1_000_000)
    main(parser.parse_args().cells)
