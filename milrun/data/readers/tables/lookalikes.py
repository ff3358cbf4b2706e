"""Columns of numbers that are no features: labels that were not chosen, and the positions of patches."""

import re
from collections import Counter
from string import digits

import numpy as np

from milrun.data.readers.assembly.cells import Column, name_key, whole_number
from milrun.data.readers.assembly.label_sets import is_flag
from milrun.data.readers.assembly.labelling import per_bag
from milrun.data.readers.assembly.roles import MEASURED_ROLES, label_roles
from milrun.data.readers.tables.numbers import kind_of
from milrun.data.readers.tables.table import Table
from milrun.data.readers.tables.usual_names import POSITION_NAMES, candidates

_LABEL_WORDS = {"label", "labels", "class", "target", "outcome", "diagnosis", "tag", "fold", "split"}
_SURVIVAL_WORDS = {
    "survival",
    "event",
    "death",
    "dead",
    "vital",
    "followup",
    "censor",
    "censored",
    "censorship",
}
_SURVIVAL_WORDS |= {"os", "pfs", "dfs", "rfs", "dss", "pfi", "dfi"}
_QUALIFIERS = {
    "mean",
    "median",
    "max",
    "min",
    "total",
    "log",
    "to",
    "of",
    "in",
    "at",
    "per",
    "is",
    "days",
    "months",
    "years",
}
_MOST_CLASSES = 20
_FEWEST_REPEATS = 4
_FEWEST_EMBEDDING_VALUES = 16
_PLACE = "(?:coord|coords|coordinate|tile|patch)"
_POINT = "(?:pos|positions?|center|centre)"
# The names of x and y, from the surest down. The loose ones may as well be measurements.
_AXES = [
    (rf"{_PLACE}x|x{_PLACE}|coords0", rf"{_PLACE}y|y{_PLACE}|coords1"),
    ("(?:tile|patch)col|coordinates0", "(?:tile|patch)row|coordinates1"),
]
_LOOSE_AXES = [
    ("x", "y"),
    (rf"{_POINT}[x0]|x{_POINT}|left", rf"{_POINT}[y1]|y{_POINT}|top"),
    ("col", "row"),
]


def _words(name: str) -> list[str]:
    """`erStatus_2` is er, status, 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()) or [""]


def other_labels(table: Table, roles: dict[str, int], features: list[int]) -> list[int]:
    """The features that hold a class for each bag, and are named like a label or stand next to the label."""
    names, chosen = table.names or [], [roles[role] for role in label_roles(roles)]
    if not names or "bag" not in roles:
        return []
    bags = table.text(roles["bag"])
    found = _other_outcomes(table, roles, features, bags)
    unusual = [index for index in chosen if not candidates("label", names, [index])]
    ends = {(at, word) for i in unusual for at in (0, -1) if not (word := _words(names[i])[at]).isdigit()}
    for index in features:
        words = _words(names[index])
        is_named = bool(_LABEL_WORDS & set(words)) or (
            words == ["y"] and bool(candidates("label", names, [index]))
        )
        is_alike = bool({(0, words[0]), (-1, words[-1])} & ends)
        if not (is_named or is_alike) or not _holds_classes(column := table.text(index).as_labels()):
            continue
        # Labels such as `label_a` and `label_b` may also be the instances'.
        if (is_named and is_alike and is_flag(column.texts)) or per_bag(column, bags)[1] is None:
            found.append(index)
    if len(table) - len(bags.texts) >= _FEWEST_REPEATS:
        for index in unusual:
            found += _flags_beside(table, index, set(features), bags)
    return sorted(set(found))


def _other_outcomes(table: Table, roles: dict[str, int], features: list[int], bags: Column) -> list[int]:
    """With `OS.time` as the target, `PFI.time` and `days_to_death`; with `pIC50_mean`, `pIC50_max`."""
    names = table.names or []
    chosen = [_words(names[index]) for role, index in roles.items() if role in MEASURED_ROLES]
    telling = {word for words in chosen for word in words if not word.isdigit()} - _QUALIFIERS
    telling |= _SURVIVAL_WORDS if "time" in roles else set()
    alike = [index for index in features if telling & set(_words(names[index]))]
    return [index for index in alike if per_bag(table.text(index), bags)[1] is None]


def _holds_classes(column: Column) -> bool:
    texts = [text for text in column.texts if text]
    return len(texts) <= _MOST_CLASSES and (is_flag(texts) or None not in map(whole_number, texts))


def _flags_beside(table: Table, label: int, features: set[int], bags: Column) -> list[int]:
    """With `sea` as the label, its neighbours `desert` and `her2`; but not the bits `f1`, `f2`..."""
    stems = {index: table.reference(index).rstrip(digits) for index in features}
    found, n_with_stem = [], Counter(stems.values())
    for step in (-1, 1) if is_flag(table.text(label).as_labels().texts) else ():
        index = label + step
        while index in features and n_with_stem[stems[index]] == 1:
            column = table.text(index).as_labels()
            if not is_flag(column.texts) or per_bag(column, bags)[1] is not None:
                break
            found.append(index)
            index += step
    return found


def position_columns(table: Table, taken: set[int]) -> dict[str, int]:
    """Columns such as `tile_x` and `tile_y`; or whole numbers `x` and `y` beside a long embedding."""
    keys = {index: name_key(name) for index, name in enumerate(table.names or []) if index not in taken}
    has_embedding = sum(key[-1:].isdigit() for key in keys.values()) >= _FEWEST_EMBEDDING_VALUES
    for axes in _AXES + _LOOSE_AXES * has_embedding:
        found = [
            [index for index, key in keys.items() if axis.fullmatch(key)] for axis in map(re.compile, axes)
        ]
        if any(len(axis) != 1 or kind_of(table.columns[axis[0]]) != "numbers" for axis in found):
            continue
        if axes in _AXES or all(None not in map(whole_number, table.text(axis[0]).texts) for axis in found):
            return dict(zip(POSITION_NAMES, np.ravel(found).tolist(), strict=True))
    return {}
