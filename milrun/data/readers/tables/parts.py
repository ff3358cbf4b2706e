"""The forms in which tables say which part of a split each bag is in, brought to one: a row per id."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from milrun.data.describe import abridged
from milrun.data.read_options import as_list, remedy
from milrun.data.readers.assembly.cells import label_key, name_key, whole_number
from milrun.data.readers.assembly.roles import SPLIT_WORDS, locate
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.header import part_named
from milrun.data.readers.tables.table import Table
from milrun.data.readers.tables.usual_names import is_index

_SET, _UNSET = {1, "true"}, {0, "false", ""}


def row_per_id(table: Table, request: Request) -> Table:
    """Each part may have columns of its own, such as `train` and `train_label`, or mark its rows True."""
    names = table.names or []
    parts: dict[str, dict[str, int]] = {}
    for index, name in enumerate(names):
        if found := _part_and_field(name):
            parts.setdefault(found[0], {})[found[1]] = index
    fields = next(iter(parts.values()), {})
    if len(parts) < 2 or any(columns.keys() != fields.keys() for columns in parts.values()):
        return with_fold_column(table, request)
    own = {index for columns in parts.values() for index in columns.values()}
    others = [index for index in range(len(names)) if index not in own]
    marks = {label_key(text) for index in own for text in table.text(index).texts}
    if others and list(fields) == [""] and marks <= _SET | _UNSET:
        return _from_marks(table, {part: columns[""] for part, columns in parts.items()}, others)
    are_lists = list(fields) == [""] or all(is_index(names[index]) for index in others)
    return _from_lists(table, parts) if are_lists else table


def _part_and_field(name: str) -> tuple[str, str] | None:
    if part := part_named(name):
        return part, ""
    words = re.split(r"[\W_]+", name.strip())
    for word, rest in ((words[0], words[1:]), (words[-1], words[:-1])):
        if part := part_named(word):
            return part, "_".join(rest)
    return None


def _from_marks(table: Table, parts: dict[str, int], others: list[int]) -> Table:
    marked = {
        part: [label_key(text) in _SET for text in table.text(at).array()] for part, at in parts.items()
    }
    rows, which = np.nonzero(np.column_stack(list(marked.values())))
    table = table.of_columns(others).of_rows(rows)
    return with_column(table, "split", np.array(list(parts))[which].tolist())


def _from_lists(table: Table, parts: dict[str, dict[str, int]]) -> Table:
    fields = sorted(next(iter(parts.values())), key=bool)
    lists = {part: table.text(columns[fields[0]]).texts for part, columns in parts.items()}
    if set(lists.get("val", ())) == set(lists.get("test", [None])):  # for tools that insist on both
        del parts["val"]
    rows, cells = [], []
    for part, columns in parts.items():
        texts = [table.text(columns[field]) for field in fields]
        for row in range(len(table)):
            if label_key(texts[0][row]) != "":
                rows.append(row)
                cells.append([_unpadded(texts[0][row]), *(column[row] for column in texts[1:]), part])
    names = [*(field or "id" for field in fields), "split"]
    arrays = [pa.array([row[at] for row in cells], pa.large_string()) for at in range(len(names))]
    return Table(names, arrays, lambda row: table.place(rows[row]), table.delimiter)


def _unpadded(text: str) -> str:
    """pandas pads a short column of numbered ids with NaN, and then writes 7 as 7.0."""
    return text if whole_number(text) is None else text.removesuffix(".0")


def with_fold_column(table: Table, request: Request) -> Table:
    """Where several columns each say train or test, a row's fold is the one that tests it."""
    options, names = request.options, table.names or []
    is_elsewhere = options.split_file and not request.name.endswith(options.split_file)
    if is_elsewhere or not (names and len(table) and request.may_train):
        return table
    table = _with_flag_as_parts(table)
    if options.fold_column or options.split_column or len(splits := split_columns(table, request)) < 2:
        return table
    parts = np.array([[part_named(text) or "" for text in table.text(index).array()] for index in splits])
    is_held_out = parts == ("test" if (parts == "test").any() else "val")
    if len(odd := np.flatnonzero(is_held_out.sum(axis=0) != 1)):
        raise request.error(
            f"the splits {abridged([quoted(names[index]) for index in splits], most=4)} are no folds, as "
            f"this row is held out in {is_held_out[:, odd[0]].sum()} of them. Choose one with "
            f"{remedy('split_column', names[splits[0]])}, or none with {remedy('split_column', 'none')}.",
            table.place(int(odd[0])),
        )
    for index in splits:  # The columns keep their numbers.
        table = _with_cells(table, index, "", [""] * len(table))
    return with_column(table, "fold", [names[splits[at]] for at in is_held_out.argmax(axis=0)])


def split_columns(table: Table, request: Request) -> list[int]:
    """The columns, whatever their names, that say nothing but train and val or test."""
    names, options = table.names or [], request.options
    chosen = [*as_list(options.label_column), *(options.ignore_columns or []), *(options.covariates or [])]
    taken = {index for wanted in chosen for index in locate(wanted, names, len(names))}
    found = []
    for index, cells in enumerate(table.columns if names and len(table) else ()):
        if index not in taken and not pa.types.is_floating(cells.type) and part_named(table.cell(0, index)):
            parts = {part_named(text) for text in table.text(index).texts if text}
            found += [index] * (None not in parts and {"train"} < parts)
    return found


def settle_split(table: Table, roles: dict[str, int], request: Request) -> None:
    """Unless an option names the split, its values do. A column that is merely called `set` is none."""
    if request.options.split_column is not None:
        return
    if "split" in roles and not any(text.lower() in SPLIT_WORDS for text in table.text(roles["split"]).texts):
        del roles["split"]
    if "split" not in roles and request.may_train and not request.options.split_file:
        for index in split_columns(table, request)[:1]:
            if roles.get("group") == index and not request.options.group_column:
                del roles["group"]
            roles |= {} if index in roles.values() else {"split": index}


def _with_flag_as_parts(table: Table) -> Table:
    """A column `is_test` of True and False becomes one of test and train."""
    names = table.names or []
    flags = [
        at for at, name in enumerate(names) if name[:2].lower() == "is" and part_named(name_key(name)[2:])
    ]
    if len(flags) != 1 or not set(map(label_key, (column := table.text(flags[0])).texts)) <= _SET | _UNSET:
        return table
    part = part_named(name_key(names[flags[0]])[2:]) or ""
    other = "test" if part == "train" else "train"
    cells = column.renamed([part if label_key(text) in _SET else other for text in column.texts])
    return _with_cells(table, flags[0], names[flags[0]], cells.array().tolist())


def _with_cells(table: Table, index: int, name: str, cells: list[str]) -> Table:
    names, columns = list(table.names or []), list(table.columns)
    names[index], columns[index] = name, pa.array(cells, pa.large_string())
    return replace(table, names=names, columns=columns)


def with_column(table: Table, name: str, cells: list[str]) -> Table:
    columns = [*table.columns, pa.array(cells, pa.large_string())]
    return replace(table, names=[*(table.names or []), name], columns=columns)
