"""How the CPU time of the experiment that `milrun init` writes grows from 100 bags to 1,000.

The bags have 10 instances of 20 features, of which two instances are slightly moved in a positive bag.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import pandas as pd

from benchmarks.measuring import print_table, verdict
from benchmarks.synthetic_bags import MovedKeys

_WARM_UP, _FEW, _MANY, _TARGET = 30, 100, 1_000, 15


def command_seconds(folder: str, *arguments: str) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    subprocess.run([sys.executable, "-m", "milrun", *arguments], cwd=folder, check=True, capture_output=True)
    return spent() - before


def experiment_seconds(n_bags: int) -> dict[str, float]:
    """Each method's own seconds, and the whole command's."""
    data, _ = MovedKeys(size=10, distance=1.5).draw(0, n_bags, 2)
    table = pd.concat(
        pd.DataFrame(bag).add_prefix("x").assign(bag=number, label=label)
        for number, (bag, label) in enumerate(zip(data.bags, data.y, strict=True))
    )
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "bags.csv"), index=False)
        command_seconds(folder, "init", "bags.csv")
        whole = command_seconds(folder, "experiment", "bags.yaml", "--jobs", "1")
        folds = pd.read_csv(Path(folder, "results", "bags", "folds.csv"))
    seconds = folds.set_index("method")[["search_seconds", "fit_seconds", "predict_seconds"]].sum(axis=1)
    return seconds.groupby(level=0, sort=False).sum().to_dict() | {"the command": whole}


@click.command(help=__doc__)
def main() -> None:
    _, few, many = map(experiment_seconds, (_WARM_UP, _FEW, _MANY))  # the first compiles what is not cached
    rows = [
        {
            "Seconds": name,
            f"{_FEW} bags": f"{few[name]:.1f}",
            f"{_MANY:,} bags": f"{many[name]:.1f}",
            "Ratio": f"{many[name] / few[name]:.1f}",
        }
        for name in many
    ]
    rows[-1]["Target"] = f"{_TARGET}: {verdict(many['the command'] <= _TARGET * few['the command'])}"
    print_table(rows)


if __name__ == "__main__":
    main()
