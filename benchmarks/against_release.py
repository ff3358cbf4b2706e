"""`python -m benchmarks.against_release`: this checkout's time beside release 0.1.0's, on one thread each.

It needs git, the scenes, and `python -m benchmarks.real_sets lung`.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.measuring import print_table, verdict
from benchmarks.real_checks import read

_RELEASE, _CHECKOUT = "b0311df", Path(__file__).parents[1]
_SCENE_RATIO, _PAPERS_SHARE, _LUNG_SHARE = 1.6, 0.4, 1 / 3
_PAPERS_METHODS = ("vf", "vfr", "misvm-instance", "kisvm-instance", "kisvm-bag", "migraph")
_FIT = """
import sys, time, numpy as np, milrun
stored = np.load("lung.npz")
bags, y = np.split(stored["X"], stored["ends"][:-1]), stored["y"]
for count in (100, len(y)):  # the first fit compiles
    started = time.process_time()
    milrun.make_method(sys.argv[1], random_state=0).fit(bags[:count], y[:count])
print(time.process_time() - started)
"""


def run(code: Path, folder: Path, *arguments: str) -> tuple[float, str]:
    """The CPU seconds and the output of Python with this copy of milrun."""
    settings = {"PYTHONPATH": str(code), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=os.environ | settings, check=True, capture_output=True
    )
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.stdout.decode()


def lung(release: Path, folder: Path) -> None:
    data = read("lung")
    data = data.subset(np.random.default_rng(0).permutation(len(data))[: 2 * len(data) // 3])
    ends = np.cumsum([len(bag) for bag in data.bags])
    np.savez(folder / "lung.npz", X=np.vstack(data.bags), ends=ends, y=(data.y == data.y[0]) * 1)
    before = sum(float(run(release, folder, "-c", _FIT, method)[1]) for method in ("witness", "auto"))
    now = float(run(_CHECKOUT, folder, "-c", _FIT, "auto")[1])
    click.echo(
        f"The default on lung takes {now:.1f} s, and the release's witness and auto {before:.1f} s. "
        f"A third is {verdict(now <= _LUNG_SHARE * before)}.\n"
    )


def scenes(release: Path, folder: Path, problems: tuple[str, ...]) -> None:
    seconds, folds = {}, {}
    for name, code in (("release", release), ("now", _CHECKOUT)):
        command = ["-m", "milrun", "experiment", "kid_scene", "--jobs=1", f"--out={name}"]
        run(code, folder, *command, "--quick")  # compiles, and describes the images
        seconds[name] = run(code, folder, *command, *(f"--dataset={each}" for each in problems))[0]
        table = pd.read_csv(folder / name / "folds.csv")
        folds[name] = table.assign(
            seconds=table[["search_seconds", "fit_seconds", "predict_seconds"]].sum(axis=1)
        )
    by_method = pd.concat(folds).groupby(["method", pd.concat(folds).index.get_level_values(0)])
    table = by_method.agg({"seconds": "sum", "auc_pr": "mean", "accuracy": "mean"}).unstack().round(3)
    print_table(
        [{"": name} | {" ".join(key): row[key] for key in row.index} for name, row in table.iterrows()]
    )
    ratio, now = seconds["release"] / seconds["now"], folds["now"]
    share = (
        now.seconds[now.method.isin(_PAPERS_METHODS) & (now.dataset == "mit_scene")].sum() / now.seconds.sum()
    )
    click.echo(f"kid_scene: {seconds['release']:.0f} s then, {seconds['now']:.0f} s now.")
    click.echo(f"It is {ratio:.2f} times as fast; {_SCENE_RATIO} is {verdict(ratio >= _SCENE_RATIO)}.")
    click.echo(
        f"The paper's rows take {share:.0%}; {_PAPERS_SHARE:.0%} is {verdict(share <= _PAPERS_SHARE)}."
    )


@click.command(help=__doc__)
@click.option("--problem", "problems", multiple=True, default=("coast", "mountain"), show_default=True)
def main(problems: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, release = Path(name), Path(name, "milrun-0.1.0")
        release.mkdir()
        archive = subprocess.run(["git", "archive", _RELEASE], cwd=_CHECKOUT, check=True, capture_output=True)
        subprocess.run(["tar", "-x"], cwd=release, input=archive.stdout, check=True)
        lung(release, folder)
        scenes(release, folder, problems)


if __name__ == "__main__":
    main()
