"""Features that give the bag label away."""

from dataclasses import replace
from math import lgamma, log
from typing import Any

import numpy as np
from scipy import sparse

from milrun.data.bagset import BagSet
from milrun.data.describe import abridged
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.instances import Instances, KeptBags
from milrun.data.readers.request import Request, quoted

_FEWEST_BAGS = 4
_FEWEST_NUMBERS = 10
_MOST_WARNINGS = 3
_CHANCE_OF_NO_OVERLAP = 1e-4
_CHANCE_OF_A_COPY = 1e-2
_COPY = "it has one value for each class or value, like a copy of the label"
_COUNTER = "it counts along the bags, which are sorted by their target"
_APART = "its values in one class never overlap those in another"
_PERHAPS_A_COPY = "it has one value for each class"
# A good measurement, or chance in a few bags, can do these too.
_MAY_BE_MEASURED = (_APART, _PERHAPS_A_COPY)
_DEVIATIONS_OF_ORDER = 2


def without_leaks(data: BagSet, instances: Instances, request: Request) -> BagSet:
    """Leave out copies of the target. Refuse, or warn of, other features that alone give it away."""
    # A file to predict may hold the copy that was left out in training.
    has_surplus = data.n_features > (request.expected_count or data.n_features)
    if data.y is None or not (request.may_train or has_surplus):
        return data
    leaks = _leaks(list(data.bags), data)
    leaks |= {at: why for at, why in _counters(list(data.bags), data.y).items() if leaks.get(at) != _COPY}
    is_chosen = instances.is_final or instances.extractor or request.options.feature_columns
    is_fixed = is_chosen or isinstance(instances.features, KeptBags) or data.n_features == request.n_features
    copies = [] if is_fixed else [feature for feature in leaks if leaks[feature] == _COPY]
    if 0 < len(copies) < data.n_features:
        titles = abridged([instances.title(feature) for feature in copies])
        request.note("Left out", f"{titles} (a copy of the label)")
        request.warn(
            f"left out {titles}, which follows from the target and so is a copy of the label. To keep "
            f"it, list the features with {remedy('feature_columns')}."
        )
        kept = np.delete(np.arange(data.n_features), copies)
        names = data.feature_names and [data.feature_names[feature] for feature in kept]
        data = replace(data, bags=[bag[:, kept] for bag in data.bags], feature_names=names)
        leaks = {feature: reason for feature, reason in leaks.items() if feature not in copies}
    if leaks:
        request.note("Gives the label away", abridged([instances.title(feature) for feature in leaks]))
    for feature, reason in sorted(leaks.items(), key=lambda leak: leak[1] in _MAY_BE_MEASURED)[
        :_MOST_WARNINGS
    ]:
        message = (
            f"this feature gives the label away: {reason}. Leave it out with "
            f"{remedy('ignore_columns', instances.reference(feature))}"
        )
        if request.strict and not is_chosen and reason not in _MAY_BE_MEASURED:
            message += (
                f" or, if it is a real measurement, list the features with {remedy('feature_columns')}."
            )
            raise request.error(message, instances.title(feature))
        request.warn(f"{message}, unless it is a real measurement.", instances.title(feature))
    return data


def _counters(bags: list[Any], y: np.ndarray) -> dict[int, str]:
    """Whole numbers that rise or fall from each bag to the next, where neighbours have like targets."""
    if len(bags) < _FEWEST_NUMBERS or sparse.issparse(bags[0]) or not any(map(_is_in_order, _parts(y))):
        return {}
    suspects, last = np.arange(bags[0].shape[1]), _extremes(bags[0], np.arange(bags[0].shape[1]))
    rises, falls = np.ones((2, len(suspects)), bool)
    for bag in bags[1:]:
        low, high = _extremes(bag, suspects)
        rises, falls = rises & (low > last[1]), falls & (high < last[0])
        left = (rises | falls) & (low % 1 == 0) & (high % 1 == 0)
        suspects, rises, falls, last = suspects[left], rises[left], falls[left], [low[left], high[left]]
        if not len(suspects):
            break
    return dict.fromkeys(suspects.tolist(), _COUNTER)


def _is_in_order(y: np.ndarray) -> bool:
    ranks = np.unique(y, return_inverse=True)[1].astype(float)
    ranks -= ranks.mean()
    return bool(ranks[1:] @ ranks[:-1] > _DEVIATIONS_OF_ORDER * (ranks @ ranks) / np.sqrt(len(y)))


def _parts(y: np.ndarray) -> list[np.ndarray]:
    return [y["event"], y["time"]] if y.dtype.names else list(np.atleast_2d(y.T))


def refuse_leaking_covariates(data: BagSet, request: Request) -> None:
    if data.covariates is None or data.y is None or not request.strict:
        return
    codes = [
        cells if cells.dtype.kind == "f" else cells.astype("category").cat.codes.where(cells.notna())
        for _, cells in data.covariates.items()
    ]
    for at, reason in _leaks(list(np.array(codes, float).T[:, None]), data).items():
        if reason == _COPY:
            name = quoted(data.covariates.columns[at])
            raise request.error(
                f"the covariate {name} follows from the target, and would give it away. Leave it out."
            )


def _leaks(bags: list[Any], data: BagSet) -> dict[int, str]:
    leaks: dict[int, str] = {}
    for part in _parts(np.asarray(data.y)):
        find = _copies_of_number if data.target_kind and part.dtype.kind == "f" else _leaking_features
        leaks |= find(bags, part)
    return leaks


def _copies_of_number(bags: list[Any], y: np.ndarray) -> dict[int, str]:
    """Features with one value per bag that rank the bags as the target does, as it does in other units."""
    if len(y) < _FEWEST_NUMBERS:
        return {}
    suspects = np.arange(bags[0].shape[1])
    if sparse.issparse(bags[0]):
        used, n_bags = np.unique(np.concatenate([np.unique(bag.indices) for bag in bags]), return_counts=True)
        suspects = used[2 * n_bags > len(bags)]
    for bag in sorted(bags, key=lambda bag: -bag.shape[0])[:_FEWEST_BAGS]:
        low, high = _extremes(bag, suspects)
        suspects = suspects[~(low < high)]
    if not len(suspects):
        return {}
    found, values = {}, np.array([_extremes(bag, suspects)[0] for bag in bags])
    for feature, of_bags in zip(suspects.tolist(), values.T, strict=True):
        known = ~np.isnan(of_bags)
        if known.sum() >= _FEWEST_NUMBERS and np.ptp(of_bags[known]) and np.ptp(y[known]):
            ranks = [np.unique(each[known], return_inverse=True)[1] for each in (of_bags, y)]
            rises, falls = (
                np.diff(ranks[0][np.lexsort((sign * ranks[0], ranks[1]))]) * sign for sign in (1, -1)
            )
            if ranks[0].max() > 1 and ((rises >= 0).all() or (falls >= 0).all()):
                found[feature] = _COPY
    return found


def _leaking_features(bags: list[Any], y: np.ndarray) -> dict[int, str]:
    classes = np.unique(y, return_inverse=True)[1]
    counts = np.bincount(classes)
    if len(y) < _FEWEST_BAGS or not 1 < len(counts) <= len(y) / 2 or counts.min() < 2:
        return {}
    suspects, seen, low, high = _suspects(bags, classes)
    classes_seen, sizes, known = classes[seen], np.array([bags[bag].shape[0] for bag in seen]), ~np.isnan(low)
    low, high = _filled(low, classes_seen), _filled(high, classes_seen)
    tries = log(bags[0].shape[1] + 1)
    apart, marks = _apart(low, high, classes_seen), _marks_one_class(low, high, classes_seen)
    follows, found = _follows_the_class(low, high, classes_seen), {}
    for position, feature in enumerate(suspects.tolist()):
        # Only bags with a value are evidence, and their rows only if they are most of the bags.
        has_value = known[:, position]
        counts = np.bincount(classes_seen, weights=has_value)
        if counts.min() < 2:
            continue
        rows = np.bincount(classes_seen, weights=has_value * sizes) if has_value.mean() > 0.5 else counts
        n_values = len(np.unique([low[:, position], high[:, position]]))
        if apart[position] and n_values == len(counts):
            is_no_accident = tries - _log_arrangements(rows) < log(_CHANCE_OF_A_COPY)
            found[feature] = _COPY if is_no_accident else _PERHAPS_A_COPY
        elif follows[position]:
            levels = np.unique(low[:, position], return_inverse=True)[1]
            sharing = np.bincount(levels, weights=(rows / counts)[classes_seen] * has_value)
            if tries + log(len(counts)) - _log_arrangements(sharing) < log(_CHANCE_OF_A_COPY):
                found[feature] = _COPY
        elif apart[position] and tries - _log_arrangements(counts) < log(_CHANCE_OF_NO_OVERLAP):
            is_of_bags = (low[:, position] == high[:, position]).all() and sizes.max() > 1
            found[feature] = f"it has one value for each bag, and {_APART}" if is_of_bags else _APART
        elif marks[position] and n_values == 2 and counts.min() > 2:
            found[feature] = (
                "like an instance label, it is set somewhere in every bag of one class and in no other"
            )
    return found


def _log_arrangements(counts: np.ndarray) -> float:
    return lgamma(counts.sum() + 1) - sum(lgamma(count + 1) for count in counts) - lgamma(len(counts) + 1)


def _suspects(bags: list[Any], classes: np.ndarray) -> tuple[np.ndarray, ...]:
    """The features that tell the classes apart, the bags looked at, and their lowest and highest values.

    A feature that fails on a few bags fails on all, so usually just a few bags of each class are looked at.
    """
    n_classes, ranks = classes.max() + 1, np.empty(len(classes), dtype=int)
    for value in range(n_classes):
        ranks[classes == value] = np.arange(np.count_nonzero(classes == value))
    order = np.argsort(ranks, kind="stable")
    suspects = np.arange(bags[0].shape[1])
    if sparse.issparse(bags[0]):
        suspects = np.unique(np.concatenate([bags[bag].indices for bag in order[:n_classes]]))
    extremes = np.empty((0, 2, len(suspects)))
    while len(extremes) < len(bags) and (len(suspects) or not len(extremes)):
        more = order[len(extremes) : max(2 * len(extremes), 2 * n_classes)]
        extremes = np.concatenate([extremes, [_extremes(bags[bag], suspects) for bag in more]])
        seen = classes[order[: len(extremes)]]
        evidence = _filled(extremes[:, 0], seen), _filled(extremes[:, 1], seen), seen
        left = _apart(*evidence) | _marks_one_class(*evidence) | _follows_the_class(*evidence)
        left |= np.isnan(evidence[0]).any(axis=0)
        suspects, extremes = suspects[left], extremes[:, :, left]
    return suspects, order[: len(extremes)], extremes[:, 0], extremes[:, 1]


def _filled(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A bag without a value takes one of its class's, so that it speaks neither for nor against a leak."""
    usual = np.array([np.fmin.reduce(values[classes == value]) for value in range(classes.max() + 1)])
    return np.where(np.isnan(values), usual[classes], values)


def _extremes(bag: Any, features: np.ndarray) -> list[np.ndarray]:
    values = bag[:, features].toarray() if sparse.issparse(bag) else np.asarray(bag)[:, features]
    return [np.fmin.reduce(values), np.fmax.reduce(values)]


def _apart(low: np.ndarray, high: np.ndarray, classes: np.ndarray) -> np.ndarray:
    members = [classes == value for value in range(classes.max() + 1)]
    lows = np.sort([low[rows].min(axis=0) for rows in members], axis=0)
    highs = np.sort([high[rows].max(axis=0) for rows in members], axis=0)
    return np.logical_and.reduce(highs[:-1] < lows[1:])


def _follows_the_class(low: np.ndarray, high: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each class has one value, which some may share, as in the label's one-hot columns."""
    first = np.unique(classes, return_index=True)[1][classes]
    return ((low == low[first]) & (high == low[first])).all(axis=0) & (low != low[:1]).any(axis=0)


def _marks_one_class(low: np.ndarray, high: np.ndarray, classes: np.ndarray) -> np.ndarray:
    marks = np.zeros(low.shape[1], dtype=bool)
    if classes.max() == 1:
        for plain in (classes == 0, classes == 1):
            level = low[plain].min(axis=0)
            is_level = (low == level) & (high == level)
            marks |= is_level[plain].all(axis=0) & ~is_level[~plain].any(axis=0)
    return marks
