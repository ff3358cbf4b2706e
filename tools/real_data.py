"""`python -m tools.real_data`: write the manual's tables of real data from benchmarks/results/."""

import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import pandas as pd

from milrun.experiment.results.folder import read_results
from milrun.files import atomic_write
from milrun.reporting.formats import markdown_grid
from milrun.text import rounded

_ROOT = Path(__file__).parents[1]
PAGES = [_ROOT / "README.md", _ROOT / "docs" / "real-data.md"]
_TABLE = re.compile(r"(<!-- real (\w+) -->\n).*?(<!-- /real -->)", re.DOTALL)
_BASELINES = ["simple-mi", "pooled-trees", "instance-trees", "covariates-only"]
_LOWER_IS_BETTER = ("rmse",)
_TITLES = {
    "bag_roc_auc": "bag ROC AUC",
    "auc_pr": "instance AUC-PR",
    "within_bag_auc": "ROC AUC within a bag",
    "rmse": "RMSE",
    "r2": "R²",
    "c_index": "C-index",
}
_HEADLINES = [
    ("Lung cancer subtype, from slides", "lung", "bag_roc_auc"),
    ("Bad loans, from transactions", "loans", "bag_roc_auc"),
    ("Epithelial nuclei in colon tissue", "colon", "within_bag_auc"),
    ("Soy yield, from satellite pixels", "soy", "rmse"),
    ("Kidney cancer survival, from slides", "KIRC survival", "c_index"),
]


def _folds(name: str) -> pd.DataFrame:
    return read_results(_ROOT / "benchmarks" / "results" / name).folds


@cache
def _means() -> pd.DataFrame:
    """A row for each data set and method. Numbered entries, such as `lung 3`, are one set's splits."""
    folds = pd.concat(map(_folds, ("real_data", "real_splits")), ignore_index=True)
    datasets = folds["dataset"].str.replace(r" \d$", ", makers' splits", regex=True)
    return folds.groupby([datasets, "method"], sort=False)[list(_TITLES)].mean()


def _shown(value: float) -> str:
    return "" if pd.isna(value) else rounded(value, 3 if abs(value) <= 1 else 2)


def _by_method(*measures: str) -> str:
    """A row for each data set that has a measure, and a column for each method that has it."""
    tables = {_TITLES[each]: _means()[each].dropna().unstack(sort=False) for each in measures}
    table = pd.concat(tables)
    table = table[[name for name in ["auto", "witness", *_BASELINES] if name in table]]
    rows = [
        [f"{dataset}, {title}" if len(measures) > 1 else dataset, *map(_shown, values)]
        for (title, dataset), values in table.iterrows()
    ]
    return markdown_grid(["" if len(measures) > 1 else _TITLES[measures[0]], *table.columns], rows)


def _headlines() -> str:
    rows = []
    for task, dataset, measure in _HEADLINES:
        values = _means().loc[dataset, measure]
        rivals = values.reindex(_BASELINES)
        best = rivals.min() if measure in _LOWER_IS_BETTER else rivals.max()
        rows.append([task, _TITLES[measure], _shown(values["auto"]), _shown(best)])
    return markdown_grid(["Task", "Measure", "The default", "Best simple baseline"], rows)


def _birds() -> str:
    means = _folds("birds").groupby(["problem", "method"])["within_bag_auc"].mean().dropna().unstack()
    means.loc["mean"] = means.mean()
    rivals = means.drop(columns="auto")
    rows = [
        [name, rounded(means.loc[name, "auto"], 2), f"{rounded(values.max(), 2)} ({values.idxmax()})"]
        for name, values in rivals.iterrows()
    ]
    return markdown_grid(["Species", "auto", "Best other"], rows)


_TABLES: dict[str, Callable[[], str]] = {
    "headlines": _headlines,
    "bags": partial(_by_method, "bag_roc_auc"),
    "instances": partial(_by_method, "auc_pr", "within_bag_auc"),
    "birds": _birds,
    "numbers": partial(_by_method, "rmse", "r2"),
    "survival": partial(_by_method, "c_index"),
}


def updated(page: str) -> str:
    return _TABLE.sub(lambda found: f"{found[1]}{_TABLES[found[2]]().strip()}\n{found[3]}", page)


if __name__ == "__main__":
    for path in PAGES:
        atomic_write(path, updated(path.read_text(encoding="utf-8")))
