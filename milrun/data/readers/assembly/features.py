"""Choosing the features that were asked for, and refusing values that no method can use."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from milrun.data.bagset import BagSet
from milrun.data.describe import abridged
from milrun.data.read_options import MAX_FEATURES, remedy
from milrun.data.readers.assembly.cells import name_key
from milrun.data.readers.assembly.instances import Instances, KeptBags
from milrun.data.readers.assembly.roles import select
from milrun.data.readers.request import Request, quoted


def match_names(names: list[str], request: Request) -> list[int]:
    """The position among `names` of each feature that a fitted model needs."""
    expected = request.expected_names or []
    found: dict[str, int] = {}
    for same in (str, str.casefold, name_key):
        used = set(found.values())
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            if position not in used:
                positions.setdefault(same(name), []).append(position)
        for name in expected:
            if name not in found and (matches := positions.pop(same(name), None)):
                if len(matches) > 1:
                    raise request.error(f"two columns are called {quoted(name)}. Rename one.")
                found[name] = matches[0]
    if absent := [quoted(name) for name in expected if name not in found]:
        raise request.error(
            f"the model needs the feature column{'s' * (len(absent) > 1)} {abridged(absent)}. "
            f"This file has: {abridged([quoted(name) for name in names], most=12)}."
        )
    if unused := sorted(set(range(len(names))) - set(found.values())):
        request.note("Left out", f"{abridged([quoted(names[i]) for i in unused])} (not in the model)")
    return [found[name] for name in expected]


def choose_features(instances: Instances, request: Request) -> Instances:
    if instances.features.shape[1] > MAX_FEATURES:
        raise request.error(f"has {instances.features.shape[1]:,} features; the limit is {MAX_FEATURES:,}.")
    # The option describes the file, of which others may then choose a part.
    stated, width = request.use("n_features"), instances.features.shape[1]
    if instances.references is None:
        instances = _selected(instances, request)
    if not ((count := instances.features.shape[1]) or instances.coded):
        raise request.error("there are no features.")
    if stated not in (None, width):
        _check_count(count, stated, f"{remedy('n_features', stated)} says", request)
    return instances


def check_suits_model(data: BagSet, instances: Instances, request: Request) -> None:
    _check_count(data.n_features, request.expected_count, "the model needs", request)
    names = request.expected_names
    if not names or data.feature_names or request.options.feature_columns or instances.extractor:
        return
    # Names such as f1, f2 say nothing but the order.
    if not (instances.is_final or re.sub(r"[^\d,]", "", ",".join(names)) in _counts(len(names))):
        numbers = f"{instances.reference(0)}-{instances.reference(len(names) - 1)}"
        raise request.error(
            f"has no column names, but the model needs {abridged(list(map(quoted, names)))}. Add "
            "a header or, if "
            f"the features are in that order, say so with {remedy('feature_columns', numbers)}."
        )


def _counts(length: int) -> list[str]:
    return [",".join(map(str, range(first, first + length))) for first in (0, 1)]


def _check_count(count: int, needed: int | None, source: str, request: Request) -> None:
    if needed not in (None, count):
        layout = request.details.get("Layout")
        raise request.error(f"has {count} features, read as {layout}, but {source} {needed}.")


def _selected(instances: Instances, request: Request) -> Instances:
    options, names, width = request.options, instances.feature_names, instances.features.shape[1]
    if not (options.feature_columns or options.ignore_columns or (names and request.expected_names)):
        return instances
    kept = select("feature_columns", names, width, request) or range(width)
    ignored = set(select("ignore_columns", names, width, request))
    kept = [index for index in kept if index not in ignored]
    if names and request.expected_names:
        kept = [kept[position] for position in match_names([names[index] for index in kept], request)]
    references = [instances.reference(index) for index in kept]
    return replace(
        instances,
        features=instances.features[:, np.array(kept, dtype=np.intp)],
        feature_names=names and references,
        references=references,
    )


def check_values(instances: Instances, request: Request) -> None:
    features, first_row = instances.features, 0
    if not isinstance(features, KeptBags):
        _check_rows(features, first_row, instances, request)
    elif not features.are_finite:
        for bag in features.bags:
            _check_rows(bag if sparse.issparse(bag) else np.asarray(bag), first_row, instances, request)
            first_row += bag.shape[0]


def _check_rows(features: Any, first_row: int, instances: Instances, request: Request) -> None:
    values = features.data if sparse.issparse(features) else features
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()) or np.isfinite(values).all():
            return

    def place(faulty: np.ndarray) -> tuple[str, str]:
        first = int(faulty.argmax())
        if sparse.issparse(features):
            row, feature = np.searchsorted(features.indptr, first, side="right") - 1, features.indices[first]
        else:
            row, feature = divmod(first, features.shape[1])
        return instances.place(first_row + int(row)), instances.title(int(feature))

    if (infinite := np.isinf(values)).any():
        raise request.error("the value is infinite. Correct it, or empty it and impute.", *place(infinite))
    if request.options.missing != "impute":
        count = int((missing := np.isnan(values)).sum())
        others = f", the first of {count}" if count > 1 else ""
        raise request.error(
            f"a value is missing{others}. Fill it in, or use the training bags' medians with "
            f"{remedy('missing', 'impute')}.",
            *place(missing),
        )
