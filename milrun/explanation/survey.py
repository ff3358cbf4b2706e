"""The features or words of the bags, from one reading of each."""

from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from milrun.data.features.tfidf import words_of
from milrun.explanation.question import Question
from milrun.explanation.sampling import Sample, stacked

MOST_SPARSE_COLUMNS = 5000
_FEWEST_BAGS = 3  # with a value in a sparse column; fewer can show nothing


@dataclass(frozen=True)
class Survey:
    """Of sparse data, only the columns that the most bags have values in.

    Attributes
    ----------
    kept, names : the positions and names of those columns
    summaries : (n_bags, 3, n_kept), each whole bag's mean, maximum and minimum
    spread : the deviation over instances, with bags counting alike
    instances : the rows of the sample, or None without one
    """

    kept: np.ndarray
    names: np.ndarray
    summaries: np.ndarray
    spread: np.ndarray
    instances: Any

    @classmethod
    def of(cls, bags: list[Any], names: list[str], sample: Sample | None) -> Self:
        kept, rows = _columns_worth_testing(bags), sample and sample.rows_by_bag()
        summaries, variances, parts = [], [], []
        for position, bag in enumerate(bags):
            values = sparse.csr_array(bag)[:, kept] if sparse.issparse(bag) else np.asarray(bag)
            mean, variance, highest, lowest = _summarised(values)
            summaries.append([mean, highest, lowest])
            variances.append(variance)
            if rows:
                parts.append(values[rows[position]])
        table = np.array(summaries, dtype=float)
        spread = np.sqrt(np.mean(variances, axis=0) + table[:, 0].var(axis=0))
        spread[table[:, 1].max(axis=0) == table[:, 2].min(axis=0)] = np.inf
        return cls(kept, np.array(names, dtype=object)[kept], table, spread, stacked(parts) if rows else None)

    @classmethod
    def of_words(cls, texts: list[Any], sample: Sample | None) -> Self:
        """An instance has 1 for each word that it holds."""
        from sklearn.feature_extraction.text import CountVectorizer

        counter = CountVectorizer(analyzer=lambda text: words_of(text) or [""], binary=True, dtype=float)
        has = sparse.csr_array(counter.fit_transform(chain.from_iterable(texts)))
        bags = [has[start:stop] for start, stop in pairwise(np.cumsum([0, *map(len, texts)]))]
        return cls.of(bags, [word or "(no words)" for word in counter.get_feature_names_out()], sample)

    def borne_out(self, question: Question) -> np.ndarray:
        """Which columns may be named. A model can memorise any target, so on its training bags only those
        whose mean, maximum or minimum goes with the target by itself, which is a test that no model enters.
        """
        if not question.may_be_memorised:
            return np.ones(len(self.kept), dtype=bool)
        flat = self.summaries.reshape(len(self.summaries), -1)
        varies, found = np.ptp(flat, axis=0) > 0, np.zeros(flat.shape[1], dtype=bool)
        if varies.any():
            found[varies] = question.agreement(flat[:, varies]).least_size > 0
        return np.logical_or.reduce(found.reshape(3, -1))


def _columns_worth_testing(bags: list[Any]) -> np.ndarray:
    width = bags[0].shape[1]
    if not all(map(sparse.issparse, bags)):
        return np.arange(width)
    counts = np.bincount(np.concatenate([np.unique(bag.nonzero()[1]) for bag in bags]), minlength=width)
    n_kept = np.clip(np.sum(counts >= _FEWEST_BAGS), 1, MOST_SPARSE_COLUMNS)
    return np.sort(np.argsort(-counts, kind="stable")[:n_kept])


def _summarised(values: Any) -> tuple[np.ndarray, ...]:
    if not sparse.issparse(values):
        mean, variance = values.mean(axis=0, dtype=float), values.var(axis=0, dtype=float)
        return mean, variance, values.max(axis=0), values.min(axis=0)
    values = values.astype(float)
    mean = values.mean(axis=0)
    variance = np.maximum(values.power(2).mean(axis=0) - mean**2, 0)
    return mean, variance, values.max(axis=0).toarray(), values.min(axis=0).toarray()
