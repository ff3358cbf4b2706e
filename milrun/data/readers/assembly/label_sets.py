"""Several labels per bag: from a 0/1 column for each, or from one column that lists them."""

import re

import numpy as np

from milrun.data.describe import abridged
from milrun.data.labels import recognised_positive
from milrun.data.read_options import remedy
from milrun.data.readers import limits
from milrun.data.readers.assembly.cells import PRINTED_LIST, Column, is_number, label_key, typed
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.labelling import UNLABELLED, Labels, of_each_bag
from milrun.data.readers.assembly.roles import LABEL_PREFIX, label_roles
from milrun.data.readers.request import Request, quoted


def has_label_sets(instances: Instances, request: Request) -> bool:
    roles = label_roles(instances.columns)
    return bool(roles) and (roles != ["label"] or bool(request.use("label_separator")))


def read_label_sets(instances: Instances, request: Request) -> Labels:
    roles = [role for role in instances.columns if role.startswith(LABEL_PREFIX)]
    labels = _from_flags(roles, instances, request) if roles else _from_lists(instances, request)
    if labels.y is not None and "instance_label" in instances.columns:
        labels.instance_labels = _instance_labels(labels.names or [], instances, request)
    return labels


def is_flag(texts: list[str]) -> bool:
    """Whether each value says yes or no."""
    return None not in _yes_or_no([text for text in texts if label_key(text) != ""])


def _yes_or_no(texts: list[str]) -> list[bool | None]:
    words = [text for text in texts if not is_number(text)]
    # One word alone is judged against one that leans neither way.
    positive = recognised_positive([*words, ""][:2]) if 0 < len(words) <= 2 else None
    meanings: dict[str | int, bool] = {1: True, 0: False, -1: False}
    if positive is not None:
        meanings |= {label_key(word): word == positive for word in words}
    return [meanings.get(label_key(text)) for text in texts]


def _from_flags(roles: list[str], instances: Instances, request: Request) -> Labels:
    columns, flags = [instances.columns[role].as_labels() for role in roles], []
    for column in columns:
        texts = of_each_bag(column, "label", instances, request)
        values, codes = np.unique(texts, return_inverse=True)
        if None in (meanings := _yes_or_no(values.tolist())):
            odd = str(values[meanings.index(None)])
            raise request.error(
                f"one of several label columns holds 1 or 0, or yes or no, not {quoted(odd)}. For a single "
                f"label with several classes, name its column alone with {remedy('label_column')}.",
                *instances.where(column, odd),
            )
        flags.append(np.array(meanings, dtype=np.int64)[codes])
    request.details["Bag labels from"] = abridged(list(dict.fromkeys(column.title for column in columns)))
    return Labels(np.column_stack(flags), names=[role.removeprefix(LABEL_PREFIX) for role in roles])


def _from_lists(instances: Instances, request: Request) -> Labels:
    """`a; b` and `B;a` are one set. A bag whose cells are all empty has no labels."""
    column, separator = instances.columns["label"], request.options.label_separator or ""
    listed = [(text, part) for text in column.texts for part in _items(text, separator)]
    parts = Column.of("", [part for _, part in listed]).as_labels()
    if not (names := [name for name in parts.texts if name]):
        if request.labelled:
            raise request.error("no bag has a label.", column.title)
        return Labels()
    names = [names[index] for index in np.argsort(typed(np.array(names)))]
    limits.check_values(request.name, len(names) * len(instances.columns["bag"].texts))
    sets: dict[str, set[str]] = {text: set() for text in column.texts}
    for (text, _), name in zip(listed, parts.array().tolist(), strict=True):
        sets[text] |= {name} - {""}
    other_marks = [mark for mark in ";,|" if mark != separator and any(mark in name for name in names)]
    if other_marks and max(map(len, sets.values())) == 1:
        message = f"no bag has two labels. If {quoted(other_marks[0])} is the mark between them, use"
        request.refuse_or_skip(
            "label", f"{message} {remedy('label_separator', other_marks[0])}.", column.title
        )
        return Labels()
    column = column.renamed(["\n".join(sorted(sets[text])) for text in column.texts])
    of_bags = [set(text.split("\n")) for text in of_each_bag(column, "labels", instances, request).tolist()]
    return Labels(np.array([[name in held for name in names] for held in of_bags], np.int64), names=names)


def _items(text: str, separator: str) -> list[str]:
    """A cell may hold a list as Python, NumPy, JSON, SQL or R prints it: `['sea', 'sunset']`."""
    if not (wrapped := PRINTED_LIST.fullmatch(text)):
        return text.split(separator)
    inner = next(part for part in wrapped.groups() if part is not None)
    in_quotes = [single or double for single, double in re.findall(r"""'([^']*)'|"([^"]*)\"""", inner)]
    return in_quotes or re.split(rf",|{re.escape(separator)}|(?<=\d) +(?=\d)", inner)


def _instance_labels(names: list[str], instances: Instances, request: Request) -> np.ndarray | None:
    """Each instance's column of the label matrix, or -1."""
    column = instances.columns["instance_label"]
    known = dict.fromkeys(("", -1, UNLABELLED), -1) | {label_key(name): at for at, name in enumerate(names)}
    if strange := [text for text in column.texts if label_key(text) not in known]:
        request.refuse_or_skip(
            "instance label",
            f"{quoted(strange[0])} is none of the bags' labels ({abridged(names)}). To read the data without "
            f"instance labels, use {remedy('instance_label_column', 'none')}.",
            instances.place(int(column.rows_with(strange[0])[0])),
            column.title,
        )
        return None
    codes = np.array([known[label_key(text)] for text in column.texts])[column.codes]
    return codes if (codes >= 0).any() else None
