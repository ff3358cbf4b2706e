"""Where `witness` is easily led astray: the figures of docs/auto.md, and its reliability diagram."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.synthetic_bags import MovedKeys
from benchmarks.witness_problems import SEED, fitted, folds, instance_auc_pr, labelled
from benchmarks.witness_reliability import draw_reliability
from milrun.evaluation.metrics import auc_pr

_FIRST_DRAW = 100  # development used lower seeds
_REAL: dict[str, dict] = {
    "mit_scene": {"construction": "disjoint", "seed": SEED},
    "reuters": {},
    "birds": {},
    "digits": {"seed": SEED},
    "sentiment": {},
}
_SHIFTED = {
    "20 keys, 16 of 64 features moved by 1.5, shift 0.5": MovedKeys(200, 20, 64, 16, 1.5, 0.5),
    "10 keys, 4 of 32 features moved by 2, shift 1": MovedKeys(200, 10, 32, 4, 2.0, 1.0),
    "10 keys, 4 of 32 features moved by 1.2, shift 0.5": MovedKeys(200, 10, 32, 4, 1.2, 0.5),
}
# For each curve of the diagram, the truth and the scores of its instances.
Curves = dict[str, list[tuple[np.ndarray, np.ndarray]]]


def real_problems(curves: Curves) -> pd.DataFrame:
    """Calls for each true key, and whether the range of the key share holds the true one."""
    rows = []
    for name, options in _REAL.items():
        for row, train, test in folds(name, 3, 1, **options):
            model = fitted(train)
            truth, scores = labelled(test, model.instance_scores(test.bags))
            curves.setdefault(name, []).append((truth, scores))
            positive = train.subset(np.flatnonzero(train.y == train.positive_label))
            share = labelled(positive, positive.instance_labels or [])[0].mean()
            low, high = model.witness_rate_range_
            calls = np.sum(scores > model.threshold_) / truth.sum()
            if not 0.5 <= calls <= 2:
                click.echo(f"{name} {row['problem']}: {calls:.2f} calls for each key")
            met = {"calls within 2x": 0.5 <= calls <= 2, "share in range": low <= share <= high}
            rows.append(row | met | {"AUC-PR": auc_pr(truth, scores), "width": high - low, "problems": 1})
    totals = dict.fromkeys(["problems", "calls within 2x", "share in range"], "sum")
    return pd.DataFrame(rows).groupby(["data", "part"]).agg(totals | {"width": "median", "AUC-PR": "mean"})


def weak_signal(curves: Curves) -> pd.DataFrame:
    """What is said of the instances that score above 0.5, and how many of them are keys."""
    rows = []
    for n_bags in (100, 200):
        found = []
        for draw in range(8):
            train, test = MovedKeys().draw(_FIRST_DRAW + draw, n_bags, 1000)
            found.append(labelled(test, fitted(train).instance_scores(test.bags)))
        curves.setdefault("weak signal", []).extend(found)
        truth, scores = np.hstack(found)
        high = scores > 0.5
        rows.append(
            {"bags": n_bags, "n": high.sum(), "said": scores[high].mean(), "keys": truth[high].mean()}
        )
    return pd.DataFrame(rows)


def no_signal(_: Curves) -> pd.DataFrame:
    """Labels that mean nothing, on independent instances and on bags with a look of their own."""
    rows = []
    for bag_shift in (0.0, 1.5):
        for draw in range(50):
            train, test = MovedKeys(6, 0, 10, bag_shift=bag_shift).draw(_FIRST_DRAW + draw, 40, 40)
            model = fitted(train)
            distance = np.abs(model.predict_proba(test.bags) - 0.5).mean()
            rows.append({"bag shift": bag_shift, "warned": not model.shows_signal_, "from 0.5": distance})
    return pd.DataFrame(rows).groupby("bag shift").mean()


def wild_value(_: Curves) -> pd.DataFrame:
    """AUC-PR before and after one training value, in a feature that matters, is set to 1e9."""
    rows = []
    for draw in range(4):
        train, test = MovedKeys(distance=1.6).draw(_FIRST_DRAW + draw, 60)
        bags = [bag.copy() for bag in train.bags]
        bags[draw][-1, 0] = 1e9
        clean, wild = (instance_auc_pr(fitted(each), test) for each in (train, replace(train, bags=bags)))
        rows.append({"clean": clean, "wild": wild})
    return pd.DataFrame(rows).agg(["mean"])


def shifted_bags(_: Curves) -> pd.DataFrame:
    """Bag ROC-AUC from 30 bags of 200 instances."""
    rows = []
    for name, recipe in _SHIFTED.items():
        for draw in range(2):
            train, test = recipe.draw(_FIRST_DRAW + draw, 30, 60)
            scores = {each: fitted(train, each).decision_function(test.bags) for each in ("witness", "auto")}
            rows.append({"bags": name} | {each: roc_auc_score(test.y, scores[each]) for each in scores})
    return pd.DataFrame(rows).groupby("bags", sort=False).mean()


def few_bags(_: Curves) -> pd.DataFrame:
    """AUC-PR on the scenes with no image repeated, beside an SVM that is given the true labels."""
    rows = []
    for row, train, test in folds("mit_scene", 5, 3, construction="distinct", seed=SEED):
        oracle = fitted(train, "oracle-svm", instance_labels=train.instance_labels)
        rows.append(
            row | {"witness": instance_auc_pr(fitted(train), test), "SVM": instance_auc_pr(oracle, test)}
        )
    return pd.DataFrame(rows).groupby("part")[["witness", "SVM"]].mean()


_STUDIES: dict[str, Callable[[Curves], pd.DataFrame]] = {
    study.__name__: study
    for study in (real_problems, weak_signal, no_signal, wild_value, shifted_bags, few_bags)
}


@click.command(help=__doc__)
@click.argument("studies", nargs=-1, type=click.Choice(list(_STUDIES)))
@click.option("--figure", type=click.Path(path_type=Path), help="Draw real_problems and weak_signal here.")
def main(studies: tuple[str, ...], figure: Path | None) -> None:
    warnings.simplefilter("ignore")
    curves: Curves = {}
    for name in studies or _STUDIES:
        click.echo(f"{name}: {_STUDIES[name].__doc__}\n")
        click.echo(_STUDIES[name](curves).round(3).to_markdown() + "\n")
    if figure:
        figure.write_bytes(draw_reliability({name: np.hstack(parts) for name, parts in curves.items()}))


if __name__ == "__main__":
    main()
