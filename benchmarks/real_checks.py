"""`python -m benchmarks.real_checks [CHECK...]`: what an experiment's measures do not show of `auto`.

It needs the sets of `python -m benchmarks.real_sets`.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import yaml
from sklearn.cluster import KMeans
from sklearn.metrics import r2_score, roc_auc_score

import milrun
from benchmarks.measuring import print_table, timed, verdict
from milrun.data.bagset import BagSet
from milrun.methods.core.hold_outs import stratified_splits

_HERE = Path(__file__).parent
_NUMBERS = ("LUAD purity", "LUSC purity", "soy", "CHEMBL2973", "CHEMBL319", "affinity")
_CLUSTERS, _MOST_TIME_RATIO = 8, 1.5
Rows = Iterator[dict[str, Any]]


@cache
def read(label: str) -> BagSet:
    configs = (yaml.safe_load((_HERE / f"{name}.yaml").read_text()) for name in ("real_data", "real_splits"))
    entries = {each["label"]: each for config in configs for each in config["datasets"] if "label" in each}
    options = {name: value for name, value in entries[label].items() if name not in ("label", "path")}
    with chdir(_HERE):
        return milrun.read_bags(entries[label]["path"], **options)


def _held_out(data: BagSet) -> Iterator[tuple[Any, BagSet]]:
    for split in stratified_splits(data.target.strata(data.y), 3, 0, data.groups):
        train, test = data.split(*split)
        yield milrun.fit(train), test


def mice() -> Rows:
    """K-means clusters of all cells, and the scores of their cells in infected mice that were held out."""
    data = read("mice")
    cells, is_infected = np.vstack(data.bags), data.y == data.positive_label
    centre, spread = cells.mean(axis=0), cells.std(axis=0)
    clusters = KMeans(_CLUSTERS, random_state=0).fit((cells - centre) / spread)
    kinds = [clusters.predict((bag - centre) / spread) for bag in data.bags]
    shares = np.array([np.bincount(each, minlength=_CLUSTERS) / len(each) for each in kinds])
    of_mock, of_infected = shares[~is_infected].mean(axis=0), shares[is_infected].mean(axis=0)
    scored = []
    for model, test in _held_out(data):
        for bag, label, scores in zip(test.bags, test.y, model.instance_scores(test.bags), strict=True):
            if label == data.positive_label:
                kind = clusters.predict((bag - centre) / spread)
                scored.append(pd.DataFrame({"kind": kind, "score": scores}))
    means = pd.concat(scored).groupby("kind").score.mean()
    for kind in np.argsort(of_mock / of_infected):
        marks = np.argsort(-clusters.cluster_centers_[kind])[:2]
        yield {
            "Highest markers": ", ".join(data.feature_names[at] for at in marks),
            "Share, mock": f"{of_mock[kind]:.3f}",
            "Share, infected": f"{of_infected[kind]:.3f}",
            "Mean score": f"{means[kind]:.2f}",
        }
    within = np.mean([roc_auc_score((of_infected > of_mock)[each.kind], each.score) for each in scored])
    yield {"Highest markers": "ROC AUC of growing clusters, within a mouse", "Mean score": f"{within:.3f}"}


def intervals() -> Rows:
    """The share of new bags inside the 90% interval."""
    for label in _NUMBERS:
        inside = [
            abs(model.predict(test.bags) - test.y) <= model.half_width_
            for model, test in _held_out(read(label))
        ]
        share = np.concatenate(inside).mean()
        yield {"Data": label, "Inside": f"{share:.3f}", "85% to 95%": verdict(0.85 <= share <= 0.95)}


def shuffled() -> Rows:
    """Targets that mean nothing: ROC AUC, R² or the C-index."""
    for label in ("glomeruli", "loans", "LUAD purity", "soy", "KIRC survival"):
        data = read(label)
        data, scores = replace(data, y=np.random.default_rng(0).permutation(data.y)), []
        for model, test in _held_out(data):
            if data.target_kind is None:
                scores.append(roc_auc_score(test.y == model.classes_[1], model.decision_function(test.bags)))
            elif data.target_kind == "number":
                scores.append(r2_score(test.y, model.predict(test.bags)))
            else:
                scores.append(model.score(test.bags, test.y))
        yield {"Data": label, "Target": data.target.title, "Score": f"{np.mean(scores):.3f}"}


def times() -> Rows:
    """A fit, beside one on the same bags with two classes."""
    for label in ("LUAD purity", "soy", "KIRC survival"):
        data = read(label)
        values = data.target.ideal_scores(data.y)[:, 0]
        as_classes = replace(data, y=(values > np.median(values)).astype(int), target_kind=None)
        own, of_classes = (timed(lambda each=each: milrun.fit(each))[0] for each in (data, as_classes))
        ratio = f"{own / of_classes:.2f}: {verdict(own <= _MOST_TIME_RATIO * of_classes)}"
        yield {"Data": label, "Seconds": f"{own:.1f}", "Two classes": f"{of_classes:.1f}", "Ratio": ratio}


_CHECKS: dict[str, Callable[[], Rows]] = {each.__name__: each for each in (mice, intervals, shuffled, times)}


@click.command(help=__doc__)
@click.argument("checks", nargs=-1, type=click.Choice(list(_CHECKS)))
def main(checks: tuple[str, ...]) -> None:
    warnings.simplefilter("ignore")
    for name in checks or _CHECKS:
        click.echo(f"{name}: {_CHECKS[name].__doc__}\n")
        print_table(list(_CHECKS[name]()))


if __name__ == "__main__":
    main()
