"""Adding a table's words and dates to the bags, by steps that each fold and model learns for itself."""

from dataclasses import replace

import numpy as np

from milrun.data.bags import Bags
from milrun.data.bagset import BagSet
from milrun.data.describe import abridged
from milrun.data.features.columns import ColumnCoding, WordColumn, word_codes
from milrun.data.features.imputation import Imputer
from milrun.data.features.steps import Chain
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.roles import either_flag, locate
from milrun.data.readers.request import Request, quoted

# A word marks a class if this share of its bags has it, and hardly any other bag.
_COVERS, _STRAYS = 0.8, 0.05
_FEWEST_BAGS = 3


def with_coded_columns(
    data: BagSet, cells: list[np.ndarray], instances: Instances, request: Request
) -> BagSet:
    """`cells` has each bag's rows of `instances.coded_cells`."""
    if request.strict and data.y is not None and not data.target_kind:
        for at, column in enumerate(instances.coded):
            if isinstance(column, WordColumn) and not _is_named(column, request):
                _refuse_annotation(column, [bag[:, at] for bag in cells], data, request)
    rows = [np.hstack(pair) for pair in zip(data.bags, cells, strict=True)]
    numbers = data.feature_names or []
    request.details["Numbers"] = abridged(numbers, most=20)
    if request.expected_names:
        coding = ColumnCoding(request.expected_names[: len(numbers)], instances.coded)
    else:
        coding = ColumnCoding(numbers, instances.coded).fit(rows)
    bags = Bags(coding.transform(rows), raw=rows, steps=Chain((coding,))).then(Imputer())
    return replace(data, bags=bags, feature_names=coding.feature_names())


def _is_named(column: WordColumn, request: Request) -> bool:
    named = [*(request.options.categorical_columns or []), *(request.options.feature_columns or [])]
    return any(each.isdecimal() or locate(each, [column.name], 0) for each in named)


def _refuse_annotation(column: WordColumn, codes: list[np.ndarray], data: BagSet, request: Request) -> None:
    """An instance's label under any name, such as `tumour` beside `normal`, occurs in one class of bags."""
    known, y = word_codes(column.spellings), np.asarray(data.y)
    has = np.array([np.isin(known, bag) for bag in codes], dtype=float)
    classes = data.label_names or np.unique(y).tolist()
    members = y.T == 1 if data.label_names else [y == each for each in classes]
    for name, is_member in zip(classes, members, strict=True):
        n_members, n_others, inside = is_member.sum(), (~is_member).sum(), is_member @ has
        outside = has.sum(axis=0) - inside
        marks = (inside >= _COVERS * n_members) & (outside <= _STRAYS * min(n_members, n_others))
        if marks.any() and min(n_members, n_others) >= _FEWEST_BAGS:
            raise request.error(
                f"{quoted(column.spellings[marks.argmax()])} occurs in the bags of the class {quoted(name)} "
                f"and hardly in others, as an annotation of the instances would. {either_flag(column.name)}",
                f"column {quoted(column.name)}",
            )
