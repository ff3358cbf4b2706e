"""Which of the columns without a role are features."""

import re
from dataclasses import replace

from milrun.data.describe import abridged
from milrun.data.read_options import flag, remedy
from milrun.data.readers.assembly.cells import whole_number
from milrun.data.readers.assembly.features import match_names
from milrun.data.readers.assembly.roles import CATEGORY_PREFIX, select
from milrun.data.readers.request import Request
from milrun.data.readers.tables.coded_columns import (
    SortedColumns,
    expected_columns,
    sort_columns,
    stated_categories,
)
from milrun.data.readers.tables.lookalikes import other_labels
from milrun.data.readers.tables.numbers import kind_of
from milrun.data.readers.tables.table import Table
from milrun.data.readers.tables.usual_names import (
    is_bookkeeping,
    is_index,
)

# What read.csv and readr call the nameless column of row numbers, which is then saved again; and people.
_R_INDEX = re.compile(r"X(\.\d)?|\.\.\.\d|#|(?i:(row|line)[ _]?(number|num|no|nr)|no\.?|nr\.?)")


def _holds_row_numbers(table: Table, index: int) -> bool:
    names = table.names or []
    is_in_front = all(is_index(name) or _R_INDEX.fullmatch(name) for name in names[:index])
    if is_index(names[index]):
        return bool(names[index]) or is_in_front
    if not (is_in_front and _R_INDEX.fullmatch(names[index])) or "Y" in names:
        return False
    numbers = [whole_number(text) or 0 for text in table.text(index).texts]
    return len(numbers) == len(table) > 3 and numbers[0] > 0 and numbers == sorted(numbers)


def sorted_features(
    table: Table, roles: dict[str, int], ignored: set[int], request: Request
) -> SortedColumns:
    names = table.names or []
    taken = set(roles.values())
    free = [index for index in range(len(names)) if index not in taken]
    if request.options.feature_columns or request.expected_names:
        return sort_columns(table, roles, chosen_features(table, free, request), request)
    left_out: dict[str, list[str]] = {}
    features, stated = [], stated_categories(names, request)
    for index in free:
        name = names[index]
        if index in ignored:
            request.note("Left out", table.title(index))
        elif index in stated:
            features.append(index)
        elif _holds_row_numbers(table, index):
            if not table.is_padding(index):
                request.note("Left out", f"{table.title(index)} (row numbers)")
        elif (kind := kind_of(table.columns[index])) == "empty" or (kind == "words" and not name):
            if name or kind == "words":
                left_out.setdefault("no values" if name else "text", []).append(table.title(index))
        elif is_bookkeeping(name):
            left_out.setdefault("ids or labels, going by the name", []).append(table.title(index))
        else:
            if not name:
                raise request.error(
                    "has values but no name, so the header may be shifted against the rows. Name each column "
                    f"in the header, or leave this one out with {remedy('ignore_columns', index + 1)}.",
                    table.title(index),
                )
            features.append(index)
    columns = sort_columns(table, roles, features, request)
    for reason, titles in (left_out | columns.left_out).items():
        if columns.numbers or columns.coded:
            leave_out(titles, reason, request)
        else:
            request.note("Left out", f"{abridged(titles)} ({reason})")
    return columns


def without_other_labels(
    table: Table, roles: dict[str, int], features: list[int], request: Request
) -> list[int]:
    others = other_labels(table, roles, features)
    if not 0 < len(others) < len(features):
        return features
    leave_out([table.title(index) for index in others], "further labels, going by name and values", request)
    return [index for index in features if index not in others]


def leave_out(titles: list[str], reason: str, request: Request) -> None:
    request.note("Left out", f"{abridged(titles, most=20)} ({reason})")
    request.warn(
        f"left out {abridged(titles)} ({reason}). To choose the columns yourself, use "
        f"{flag('ignore_columns')}, {flag('feature_columns')} or {flag('categorical_columns')}."
    )


def chosen_features(table: Table, free: list[int], request: Request) -> list[int]:
    """Of the free columns, those that the options and a fitted model ask for."""
    if request.options.text_column:
        return []
    width, is_free = len(table.columns), set(free)
    if request.options.feature_columns:
        free = [index for index in select("feature_columns", table.names, width, request) if index in is_free]
    ignored = set(select("ignore_columns", table.names, width, request))
    free = [index for index in free if index not in ignored]
    if request.expected_names and table.names:
        names = [table.reference(index).removeprefix(CATEGORY_PREFIX) for index in free]
        needed = replace(request, expected_names=expected_columns(names, request))
        return [free[position] for position in match_names(names, needed)]
    return free
