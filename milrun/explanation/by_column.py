"""The instances' scores for each value of a column, such as a cell type."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from milrun.data.bagset import BagSet
from milrun.data.features.columns import ColumnCoding
from milrun.errors import MilrunError, choices_hint
from milrun.explanation.intervals import slopes
from milrun.explanation.question import Question

MOST_VALUES = 30
_N_STRETCHES = 5


def _column(data: BagSet, by: str) -> pd.Series:
    """An annotation, a covariate or a feature, for each instance."""
    annotations, covariates = (() if each is None else each for each in (data.annotations, data.covariates))
    coding = data.bags.steps.find(ColumnCoding)
    own = coding.columns if coding else [] if data.extractor else data.feature_names or []
    names = [*map(str, annotations), *map(str, covariates), *own]
    spelled = [name for name in names if name == by] or [
        name for name in names if name.casefold() == by.casefold()
    ]
    if not spelled:
        hint = choices_hint(by, names) if names else "It has no columns beside its roles."
        raise MilrunError(f"{data.name or 'The data'} has no column {by!r} to explain by. {hint}")
    at = names.index(spelled[0])
    for table, repeats in ((annotations, 1), (covariates, [bag.shape[0] for bag in data.bags])):
        if at < len(columns := list(table)):
            return table[columns[at]].repeat(repeats)  # type: ignore[call-overload]
        at -= len(columns)
    parts = (bag[:, [at]] for bag in (data.bags.raw if coding else data.bags.as_read))
    cells = np.concatenate([part.toarray() if sparse.issparse(part) else np.asarray(part) for part in parts])
    if coding and at >= len(coding.numbers):
        return pd.Series(coding.coded[at - len(coding.numbers)].written(cells.ravel()))
    return pd.Series(cells.ravel(), dtype=float)


def values_of(data: BagSet, by: str) -> pd.Categorical:
    """Each instance's value. Many numbers are binned, and rare words pooled."""
    found = _column(data, by)
    if found.dtype.kind in "iuf" and found.nunique() > MOST_VALUES:
        found = pd.qcut(found, _N_STRETCHES, duplicates="drop")
    values = pd.Categorical(found).remove_unused_categories()
    names = np.array([*map(_spelled, values.categories), "(missing)"], dtype=object)
    counts = np.bincount(values.codes % len(names), minlength=len(names))
    if len(rare := np.argsort(-counts, kind="stable")[MOST_VALUES : np.count_nonzero(counts)]) > 1:
        names[rare] = f"({len(rare):,} rarer values)"
    codes, distinct = pd.factorize(names)
    return pd.Categorical.from_codes(codes[values.codes], distinct).remove_unused_categories()


def _spelled(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def by_value(
    question: Question, values: pd.Categorical, sizes: np.ndarray, is_credible: bool
) -> pd.DataFrame:
    """`difference` is a value's mean evidence less the other instances', with bags counting alike."""
    assert question.evidence is not None and question.is_key is not None
    n_values = len(values.categories)
    cell = np.repeat(np.arange(len(sizes)), sizes) * n_values + values.codes

    def per_bag(amounts: Any) -> np.ndarray:
        return np.bincount(cell, amounts, len(sizes) * n_values).reshape(-1, n_values) / sizes[:, None]

    shares, evidence, keys = per_bag(None), per_bag(question.evidence), per_bag(question.is_key)
    bounds = np.array(
        [_against_others(question, shares, evidence, value) for value in range(n_values)]
    ).reshape(-1, 3)
    table = pd.DataFrame(
        {
            "value": values.categories,
            "n_instances": np.bincount(values.codes),
            "n_bags": np.count_nonzero(shares, axis=0),
            "key_rate": keys.sum(axis=0) / shares.sum(axis=0),
            "evidence": evidence.sum(axis=0) / shares.sum(axis=0),
        }
        | dict(zip(("difference", "low", "high"), bounds.T, strict=True))
        | question.by_cohort(shares)
        | {"named": (bounds[:, 1] > 0) & is_credible}
    )
    return table.sort_values("evidence", ascending=False, kind="stable")


def _against_others(question: Question, shares: np.ndarray, sums: np.ndarray, value: int) -> list[np.ndarray]:
    weights, totals = (
        np.append(each[:, value], np.delete(each, value, 1).sum(axis=1)) for each in (shares, sums)
    )
    present = np.flatnonzero(weights)
    side, bag = np.divmod(present, len(shares))
    means, n_tests = totals[present] / weights[present], shares.shape[1] * question.n_asked
    found = slopes(1.0 - side, means[:, None], question.groups[bag], n_tests, weights[present])
    return [found.value, found.low, found.high]
