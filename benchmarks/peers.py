"""One fit and prediction against other packages, on the same folds with the same settings."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click
import numpy as np
from sklearn.model_selection import StratifiedKFold

import milrun
from benchmarks import peer_packages
from benchmarks.measuring import print_table, verdict
from benchmarks.peer_packages import Folds, Outcome, weka

_RBF = "weka.classifiers.functions.supportVector.RBFKernel"
_SET_RBF = "weka.classifiers.mi.supportVector.MIRBFKernel"


@dataclass
class Pairing:
    method: str
    params: dict[str, Any]
    peer: str
    run_peer: Callable[[Folds, float], list[Outcome]]
    target: int


def pairings(n_features: int) -> list[Pairing]:
    gamma, sigma = 1 / n_features, n_features**0.5
    as_weka = {"scale": 1, "threshold": 0.5, "max_starts": None}
    return [
        Pairing(
            "misvm-instance",
            # Weka's inner SVM always scales its training data by range, so other scalings break it.
            {"C": 10, "gamma": 16 * gamma, "max_iter": 500, "scaling": "minmax"},
            "Weka MISVM",
            lambda *task: weka(*task, "MISVM", "-C", "10", "-N", "0", "-K", f"{_RBF} -G {16 * gamma}"),
            10,
        ),
        Pairing(
            "mi-kernel",
            {"C": 10, "gamma": gamma},
            "Weka MISMO",
            lambda *task: weka(*task, "MISMO", "-C", "10", "-N", "2", "-K", f"{_SET_RBF} -G {gamma}"),
            3,
        ),
        Pairing(
            "mi-kernel",
            {"C": 10, "gamma": gamma},
            "sawmil NSK",
            lambda folds, budget: list(folds.run_within(peer_packages.sawmil_set_kernel(10, gamma), budget)),
            3,
        ),
        Pairing(
            "citation-knn",
            {"references": 2, "citers": 4, "scaling": "minmax"},  # Weka scales by range itself
            "Weka CitationKNN",
            lambda *task: weka(*task, "CitationKNN", "-R", "2", "-C", "4", "-H", "1"),
            10,
        ),
        Pairing(
            "miles",
            {"sigma": sigma, "lam": 0.1},  # with mu = 0.5, C = 0.5 / lam
            "mil MILES",
            lambda folds, budget: list(folds.run_within(peer_packages.mil_miles(sigma, 5), budget)),
            3,
        ),
        Pairing("emdd", {**as_weka, "max_iter": 10}, "Weka MIEMDD", lambda *task: weka(*task, "MIEMDD"), 10),
        Pairing(
            "dd", {**as_weka, "start_bags": "largest"}, "Weka MIDD", lambda *task: weka(*task, "MIDD"), 3
        ),
    ]


def prepared(name: str) -> Folds:
    """Z-scored once for both sides, without the constant columns that break Weka's Citation-kNN."""
    data = milrun.load_dataset(name)
    X, y = np.vstack(data.bags), np.asarray(data.y)
    used = np.ptp(X, axis=0) > 0
    bags = [(bag[:, used] - X[:, used].mean(axis=0)) / X[:, used].std(axis=0) for bag in data.bags]
    fold_of_bag = np.empty(len(y), dtype=int)
    for fold, (_, test) in enumerate(StratifiedKFold(10, shuffle=True, random_state=0).split(y, y)):
        fold_of_bag[test] = fold
    return Folds(bags, y, fold_of_bag)


def compare(name: str, folds: Folds, pairing: Pairing, budget: float) -> dict[str, str]:
    def make() -> Any:
        return milrun.make_method(pairing.method, **{"scaling": "none", "random_state": 0, **pairing.params})

    row = {"Data": name, "Method": make().title, "Peer": pairing.peer}
    try:
        theirs = pairing.run_peer(folds, budget)
    except (ImportError, RuntimeError) as error:
        return {**row, "Target": f"not run: {error}"}
    folds.run(make, 0)  # a first call also imports and loads what it needs
    ours = [folds.run(make, fold) for fold in range(max(1, len(theirs)))]
    our_seconds = float(np.mean([seconds for seconds, _ in ours]))
    their_seconds = float(np.mean([seconds for seconds, _ in theirs])) if theirs else budget
    over, ratio = "" if theirs else "> ", their_seconds / our_seconds
    outcome = verdict(ratio >= pairing.target) if theirs or ratio >= pairing.target else "undecided"
    row |= {
        "Ours (s)": f"{our_seconds:.3g}",
        "Peer (s)": f"{over}{their_seconds:.3g}",
        "Ratio": f"{over}{ratio:.1f}",
        "Target": f"{pairing.target}: {outcome}",
    }
    if theirs:
        truth = np.concatenate([folds.y[folds.fold_of_bag == fold] for fold in range(len(theirs))])
        mine, peer = (np.concatenate([labels for _, labels in side]) for side in (ours, theirs))
        row |= {
            "Test bags": str(len(truth)),
            "Accuracy, ours / peer": f"{np.mean(mine == truth):.2f} / {np.mean(peer == truth):.2f}",
            "Same label": f"{np.mean(mine == peer):.2f}",
        }
    return row


@click.command(help=__doc__)
@click.option("--dataset", "datasets", multiple=True, default=["musk1", "elephant", "musk2"])
@click.option("--method", "methods", multiple=True, help="Only these of milrun's methods.")
@click.option("--seconds", default=20.0, help="A peer runs as many of the 10 folds as fit in this time.")
def main(datasets: tuple[str, ...], methods: tuple[str, ...], seconds: float) -> None:
    warnings.simplefilter("ignore")
    rows = []
    for name in datasets:
        folds = prepared(name)
        for pairing in pairings(folds.bags[0].shape[1]):
            if not methods or pairing.method in methods:
                rows.append(compare(name, folds, pairing, seconds))
                click.echo(rows[-1], err=True)
    print_table(rows)


if __name__ == "__main__":
    main()
