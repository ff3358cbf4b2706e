"""The formulas behind the table of measures.

A search scores hundreds of grid points, where scikit-learn's checks would take longer than the fits. So
these take the outputs of many models along a leading axis, and are tested against scikit-learn's.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import rankdata

from milrun.numerics.concordance import concordance

MANY_AT_ONCE: set[Callable[..., Any]] = set()


def _many_at_once(formula: Callable[..., Any]) -> Callable[..., Any]:
    MANY_AT_ONCE.add(formula)
    return formula


def f_alpha(precision: Any, recall: Any, alpha: float = 0.7) -> Any:
    """PR / (αP + (1-α)R), which favours recall for α above 0.5; 0 where either is 0. Takes arrays too."""
    precision, recall = np.asarray(precision, dtype=float), np.asarray(recall, dtype=float)
    weighted = alpha * precision + (1 - alpha) * recall
    return (precision * recall / np.where(weighted == 0, 1, weighted))[()]


def f_alpha_printed(precision: Any, recall: Any, alpha: float = 0.7) -> Any:
    """F with its two weights exchanged, PR / ((1-α)P + αR), which favours precision."""
    return f_alpha(precision, recall, 1 - alpha)


def runtime(fit_seconds: Any, predict_seconds: Any, alpha: float) -> Any:
    return fit_seconds + predict_seconds


@_many_at_once
def precision(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """0 when nothing is predicted."""
    return (truth & predicted).sum(axis=-1) / np.maximum(predicted.sum(axis=-1), 1)


@_many_at_once
def recall(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return predicted[..., truth].mean(axis=-1)


@_many_at_once
def auc_pr(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Average precision: the share of positives among all that score at least as high as a positive."""
    all_above = rankdata(-scores, "max", axis=-1)[..., truth]
    return (rankdata(all_above, "max", axis=-1) / all_above).mean(axis=-1)


@_many_at_once
def roc_auc(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The chance that a positive outscores a negative, a tie counting half."""
    positives, negatives = truth.sum(), (~truth).sum()
    rank_sums = rankdata(scores, axis=-1)[..., truth].sum(axis=-1)
    return (rank_sums - positives * (positives + 1) / 2) / (positives * negatives or math.nan)


@_many_at_once
def accuracy(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The share of rows that are wholly right."""
    return (truth == predicted).all(axis=-1).mean(axis=-1)


@_many_at_once
def mean_recall(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Balanced accuracy, over the classes that occur."""
    return np.mean([recall(truth == code, predicted == code) for code in np.unique(truth)], axis=0)


# Several labels per bag, with scikit-learn's conventions: tied labels get their worst rank, and a bag
# with no label or with all of them is ranked perfectly.


def _ranks(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each label's rank in its bag, 1 being the top: among all labels, and among the true ones."""
    overall = rankdata(-scores, "max", axis=-1)
    return overall, rankdata(np.where(truth, overall, np.inf), "max", axis=-1)


@_many_at_once
def hamming_loss(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (truth != predicted).mean(axis=(-2, -1))


@_many_at_once
def ranking_loss(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The share of (true, false) label pairs that are misordered or tied."""
    overall, among_true = _ranks(truth, scores)
    pairs = truth.sum(axis=-1) * (~truth).sum(axis=-1)
    return (((overall - among_true) * truth).sum(axis=-1) / np.maximum(pairs, 1)).mean(axis=-1)


@_many_at_once
def one_error(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The share of bags with a false label at the top."""
    on_top = scores == scores.max(axis=-1, keepdims=True)
    return ((on_top & ~truth).any(axis=-1) & truth.any(axis=-1)).mean(axis=-1)


@_many_at_once
def coverage(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """How many labels rank above the worst true one."""
    return ((rankdata(-scores, "max", axis=-1) - 1) * truth).max(axis=-1).mean(axis=-1)


@_many_at_once
def average_precision(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The mean precision of a bag's ranked labels, at the true ones."""
    overall, among_true = _ranks(truth, scores)
    counts = truth.sum(axis=-1)
    per_bag = (among_true / overall * truth).sum(axis=-1) / np.maximum(counts, 1)
    return np.where(counts == 0, 1, per_bag).mean(axis=-1)


# A number or a survival time. The outputs have one column.


@_many_at_once
def rmse(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.sqrt(((predicted - truth) ** 2).mean(axis=(-2, -1)))


@_many_at_once
def mae(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.abs(predicted - truth).mean(axis=(-2, -1))


@_many_at_once
def r2(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Against the test bags' own mean. NaN if they all have one value."""
    return 1 - rmse(truth, predicted) ** 2 / (truth.var() if np.ptp(truth) else math.nan)


@_many_at_once
def spearman(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """0 for a constant prediction, and NaN for a constant truth."""
    true, said = (rankdata(values[..., 0], axis=-1) - (len(truth) + 1) / 2 for values in (truth, predicted))
    lengths = np.linalg.norm(said, axis=-1)
    return said @ true / np.where(lengths > 0, lengths, 1) / (np.linalg.norm(true) or math.nan)


@_many_at_once
def c_index(truth: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """`truth` has the columns event and time."""
    return concordance(truth[:, 0], truth[:, 1], risks[..., 0])


def detection_measures(truth: Any, predicted: Any = None, scores: Any = None) -> dict[str, float]:
    """`precision`, `recall` and `auc_pr` of one model, without the items whose truth is -1 (unlabelled).

    A measure is NaN when its input is None, and all are when there is no positive to find.
    """
    known = np.asarray(truth, dtype=int) >= 0
    truth = np.asarray(truth, dtype=bool)[known]
    measures = dict.fromkeys(("precision", "recall", "auc_pr"), math.nan)
    if truth.any() and predicted is not None:
        predicted = np.asarray(predicted, dtype=bool)[known]
        measures |= {
            "precision": float(precision(truth, predicted)),
            "recall": float(recall(truth, predicted)),
        }
    if truth.any() and scores is not None:
        measures["auc_pr"] = float(auc_pr(truth, np.asarray(scores, dtype=float)[known]))
    return measures
