"""Tables without a header, whose layouts differ only in the order of their first and last columns."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import numpy as np

from milrun.data.labels import recognised_positive
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column, is_number, whole_number
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.roles import has_labels, is_switched_off
from milrun.data.readers.request import Request
from milrun.data.readers.tables.feature_columns import chosen_features
from milrun.data.readers.tables.header_table import table_instances
from milrun.data.readers.tables.roles import given_roles, wants_label
from milrun.data.readers.tables.table import Table

LAYOUTS = {
    "label-first": ("label-first CSV", {"label": 0, "bag": 1}),
    "bag-first": ("bag-first CSV", {"bag": 0, "label": 1}),
    "mill": ("MILL, dense", {"instance": 0, "bag": 1, "label": 2}),
    "c45": ("UCI / C4.5", {"bag": 0, "instance": 1, "label": -1}),
    "lamda": ("LAMDA text", {"bag": 0, "label": 1, "instance": 2, "instance_label": 3}),
}
_MOSTLY = 0.8


@dataclass(frozen=True, order=True)
class _Fit:
    """How well a layout explains the columns; the fields are compared in this order."""

    groups_rows: bool
    has_classes: bool
    constant_labels: bool


def read_headerless(table: Table, request: Request, ignored: Collection[int] = ()) -> Instances:
    width, options = len(table.columns), request.options
    given = given_roles(None, width, request)
    if options.layout in LAYOUTS:
        title, roles = LAYOUTS[request.use("layout")]
        if width <= len(roles):
            raise request.error(f"{width} columns are too few for the layout {options.layout}.")
        if not request.labelled and request.n_features == width - len(roles) + 1:
            order = [role for role in sorted(roles, key=lambda role: roles[role] % width) if role != "label"]
            roles = {role: index for index, role in enumerate(order)}
    elif "bag" in given:
        title, roles = "table without a header", {}
    else:
        title, roles = _detect(table, given, request, len(ignored))
    roles = {role: index % width for role, index in roles.items() if not is_switched_off(role, options)}
    if not wants_label(given, request):
        roles.pop("label", None)
    roles |= given
    if "bag" not in roles or (request.labelled and not has_labels(roles)):
        absent = "bag" if "bag" not in roles else "label"
        raise request.error(
            f"there is no header, so give the {absent} column's number with "
            f"{remedy(f'{absent}_column', 'N')}."
        )
    request.details["Layout"] = title
    free = [index for index in range(width) if index not in roles.values() and index not in ignored]
    return table_instances(table, roles, chosen_features(table, free, request), request)


def _pairs(first: Column, second: Column) -> np.ndarray:
    """For each value of the first column, the number of values that the second has beside it."""
    pairs = np.unique(first.codes * len(second.texts) + second.codes)
    return np.bincount(pairs // len(second.texts))


class _Evidence:
    """What the columns at either end of a table look like."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.column = cache(table.text)

    def is_words(self, index: int) -> bool:
        column = self.column(index)
        words = np.array([text not in ("", "?") and not is_number(text) for text in column.texts])
        return bool(words[column.codes].mean() > 0.5)

    def is_id(self, index: int) -> bool:
        column = self.column(index)
        fractions = np.array([is_number(text) and whole_number(text) is None for text in column.texts])
        return bool(fractions[column.codes].mean() < 1 - _MOSTLY)

    def ends_in_full_stop(self, index: int) -> bool:
        return all(text.endswith(".") for text in self.column(index).texts[:2])

    def fit(self, roles: dict[str, int]) -> _Fit | None:
        width = len(self.table.columns)
        used = {index % width for index in roles.values()}
        if width <= len(roles) or not all(map(self.is_id, used)):
            return None
        if any(self.is_words(index) for index in {0, 1, 2, width - 1} - used):
            return None
        bags, labels = self.column(roles["bag"]), self.column(roles["label"]).as_labels()
        classes = len(set(labels.texts) - {""})
        constant = (_pairs(bags, labels) == 1).mean() >= _MOSTLY
        if classes > 2 and (classes >= len(bags.texts) or not constant):
            return None
        if "instance" in roles and _pairs(bags, self.column(roles["instance"])).sum() < _MOSTLY * len(bags):
            return None
        if "instance_label" in roles:
            marks = set(self.column(roles["instance_label"]).as_labels().texts)
            if self.table.delimiter not in (" ", "\t") or classes > 2 or not marks <= {"0", "1", "-1", ""}:
                return None
        return _Fit(1 < len(bags.texts) < len(bags), classes > 1, bool(constant))

    def has_plain_labels(self, roles: dict[str, int]) -> bool:
        """Whether the labels are 0/1, -1/+1, or two words such as yes and no."""
        classes = [text for text in self.column(roles["label"]).as_labels().texts if text]
        are_two_words = len(classes) == 2 and not any(map(is_number, classes))
        return set(classes) <= {"0", "1", "-1"} or (
            are_two_words and recognised_positive(classes) is not None
        )


def _detect(
    table: Table, given: dict[str, int], request: Request, n_ignored: int
) -> tuple[str, dict[str, int]]:
    width, evidence = len(table.columns), _Evidence(table)
    if width > 3 and evidence.ends_in_full_stop(-1) and not evidence.ends_in_full_stop(-2):
        title, roles = LAYOUTS["c45"]
        # Measurements in the second column are no names of instances.
        return title, {
            role: index for role, index in roles.items() if role != "instance" or evidence.is_id(1)
        }
    fits = {
        name: fit
        for name, (_, roles) in LAYOUTS.items()
        if all(roles.get(role, index) % width == index for role, index in given.items())
        and (fit := evidence.fit(roles))
    }
    if not request.labelled:
        # Beside a column of instance names, the bag ids pass for the labels of one-instance bags.
        fits = {
            name: fit
            for name, fit in fits.items()
            if fit.groups_rows or evidence.has_plain_labels(LAYOUTS[name][1])
        }
    if request.n_features and not (
        n_ignored or request.options.ignore_columns or request.options.feature_columns
    ):
        spare = width - request.n_features - len(given.keys() & {"group", "fold", "split"})
        of_that_width = {name: fit for name, fit in fits.items() if len(LAYOUTS[name][1]) == spare}
        certain = {name: fit for name, fit in fits.items() if fit == _Fit(True, True, True)}
        fits = of_that_width or certain
        if not fits and not request.labelled and spare in (1, 2):
            return _unlabelled(evidence, spare)
    elif not request.labelled and _Fit(True, True, True) not in fits.values():
        blank = [
            name for name in fits if evidence.column(LAYOUTS[name][1]["label"]).as_labels().texts == [""]
        ]
        if blank:
            fits = {name: fits[name] for name in blank}
        elif width > 1 and evidence.is_id(0) and not any(fit.has_classes for fit in fits.values()):
            names_instances = len(evidence.column(0).texts) == len(table) and evidence.is_id(1)
            return _unlabelled(evidence, 2 if width > 2 and (evidence.is_words(1) or names_instances) else 1)
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        best = [name for name in best if evidence.has_plain_labels(LAYOUTS[name][1])] or best
    if set(best) == {"bag-first", "lamda"}:
        best = ["lamda"]
    if len(best) == 1 or ("label-first" in best and not fits["label-first"].groups_rows):
        return LAYOUTS[best[0]]
    numbers = f"{remedy('bag_column', 'N')} and {remedy('label_column', 'N')}"
    if best:
        raise request.error(
            f"there is no header, and the columns fit more than one layout. Choose with "
            f"{remedy('layout', '|'.join(best))}, or give the columns' numbers with {numbers}."
        )
    raise request.error(
        "there is no header, and no known layout has bag ids and labels where this file has them. "
        f"Give the columns' numbers with {numbers}."
    )


def _unlabelled(evidence: _Evidence, id_columns: int) -> tuple[str, dict[str, int]]:
    title = "ids and features, without labels"
    if id_columns == 1:
        return title, {"bag": 0}
    # A bag's rows usually follow each other, so its id changes less often than the instance's.
    bag = int(np.argmin([np.count_nonzero(np.diff(evidence.column(index).codes)) for index in (0, 1)]))
    return title, {"bag": bag, "instance": 1 - bag}
