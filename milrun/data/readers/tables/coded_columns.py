"""Sorting a table's features into numbers, words and dates."""

from dataclasses import dataclass, field, replace

import numpy as np

from milrun.data.describe import abridged
from milrun.data.features.columns import (
    DATE_PARTS,
    DAY,
    GAP,
    ColumnCoding,
    DateColumn,
    WordColumn,
    word_codes,
)
from milrun.data.read_options import flag
from milrun.data.readers.assembly.cells import Column, name_key
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.roles import CATEGORY_PREFIX, categorical_features, either_flag, select
from milrun.data.readers.request import Request
from milrun.data.readers.tables import words
from milrun.data.readers.tables.dates import Dates, may_hold_dates, read_dates
from milrun.data.readers.tables.numbers import holds_words
from milrun.data.readers.tables.table import Table

_OF_BAGS = f"text with one value for each bag, which {flag('covariates')} can take"


@dataclass
class SortedColumns:
    """`positions` and `cells` belong to `coded`. `left_out` has columns' titles by the reason."""

    numbers: list[int] = field(default_factory=list)
    coded: list[WordColumn | DateColumn] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    cells: list[np.ndarray] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)

    def added_to(self, instances: Instances) -> Instances:
        if not self.coded:
            return instances
        return replace(instances, coded=self.coded, coded_cells=np.column_stack(self.cells))

    def add_words(self, column: WordColumn, table: Table, index: int, request: Request) -> None:
        cells = words.as_words(table.text(index))
        self.positions.append(index)
        self.coded.append(replace(column, spellings=cells.texts))
        self.cells.append(word_codes(cells.texts)[cells.codes])
        request.note(
            "Categories", f"{column.name} ({abridged(sorted(cells.texts, key=str.casefold), most=6)})"
        )

    def add_dates(self, column: DateColumn, dates: Dates, index: int, request: Request) -> None:
        self.positions.append(index)
        self.coded.append(replace(column, order=dates.order))
        self.cells.append(np.round(dates.days * DAY))
        parts = ", ".join(DATE_PARTS[: 2 + column.has_hour])
        request.note(
            "Dates", f"{column.name}{f' ({dates.form})' * bool(dates.form)}, within each bag: {parts}"
        )


def expected_coding(names: list[str], request: Request) -> ColumnCoding | None:
    """How a model's features, such as `type=credit`, come from these columns. None if they are there."""
    expected = request.expected_names or []
    if not any("=" in feature or feature.endswith(DATE_PARTS) for feature in expected):
        return None
    keys = {name_key(name.removeprefix(CATEGORY_PREFIX)) for name in names}
    present = {name.casefold() for name in names}
    coding = ColumnCoding([], [])
    for feature in expected:
        name, _, part = feature.rpartition(": ")
        stems = [feature[:at] for at, letter in enumerate(feature) if letter == "=" and at]
        if feature.casefold() in present or not (stems or part in DATE_PARTS):
            coding.numbers.append(feature)
        elif part == DATE_PARTS[0]:
            coding.coded.append(DateColumn(name, has_hour=f"{name}: {DATE_PARTS[2]}" in expected))
        elif part not in DATE_PARTS:
            name = next((stem for stem in stems if name_key(stem) in keys), stems[0])
            if not (coding.coded and isinstance(last := coding.coded[-1], WordColumn) and last.name == name):
                coding.coded.append(last := WordColumn(name, [], []))
            last.words.append(feature[len(name) + 1 :])
    return coding if coding.coded and coding.feature_names() == expected else None


def expected_columns(names: list[str], request: Request) -> list[str]:
    """The columns that a fitted model needs."""
    coding = expected_coding(names, request)
    return coding.columns if coding else request.expected_names or []


def stated_categories(names: list[str], request: Request) -> set[int]:
    own = request.with_options(categorical_columns=categorical_features(request) or None)
    marked = {index for index, name in enumerate(names) if name.startswith(CATEGORY_PREFIX)}
    return marked | set(select("categorical_columns", names, len(names), own))


def sort_columns(table: Table, roles: dict[str, int], features: list[int], request: Request) -> SortedColumns:
    names = table.names or []
    stated = stated_categories(names, request) - {
        *roles.values(),
        *select("ignore_columns", names, len(names), request),
    }
    if request.expected_names:
        return _as_in_training(table, features, request)
    result, bags = SortedColumns(), None
    unlisted = [
        index for index in sorted(stated - set(features)) if not names[index].startswith(CATEGORY_PREFIX)
    ]
    for index in [*features, *unlisted]:
        name = table.reference(index).removeprefix(CATEGORY_PREFIX)
        is_words = index in stated or holds_words(table.columns[index])
        dates = None
        if index not in stated and (is_words or may_hold_dates(table, index)):
            dates = read_dates(table, index, request)
        if not (is_words or dates):
            if request.options.feature_columns or not words.holds_numbered_things(table, index):
                result.numbers.append(index)
            else:
                result.left_out.setdefault("numbers that are ids, going by the name", []).append(
                    table.title(index)
                )
            continue
        bags = table.text(roles["bag"]) if bags is None else bags
        if reason := "" if index in stated else _reason_against(table, index, dates, bags, request):
            result.left_out.setdefault(reason, []).append(table.title(index))
        elif dates:
            result.add_dates(
                DateColumn(name, has_hour=bool(np.nansum(dates.days % 1))), dates, index, request
            )
        else:
            result.add_words(WordColumn(name, [], []), table, index, request)
    # Without numbers, the text is more likely what the user came for than the words beside it.
    if words.FREE_TEXT in result.left_out and not (result.numbers or stated):
        return SortedColumns(left_out=result.left_out)
    return result


def _reason_against(table: Table, index: int, dates: Dates | None, bags: Column, request: Request) -> str:
    """A column that `feature_columns` lists is never left out, but ids are refused even there."""
    is_listed = bool(request.options.feature_columns)
    if dates:
        known = ~np.isnan(dates.days)
        pairs = np.unique(np.column_stack([bags.codes, dates.days])[known], axis=0)
        return "" if len(pairs) > len(np.unique(pairs[:, 0])) else "one date for each bag"
    column = table.text(index).as_labels()
    if not is_listed and not words.varies_inside_bags(column, bags):
        return _OF_BAGS
    named = "" if is_listed else words.is_named_as_no_feature(table.reference(index))
    reason = named or words.is_no_category(column, bags)
    if reason and is_listed:
        message = f"holds {reason}, not numbers. {either_flag(table.reference(index))}"
        raise request.error(message, table.title(index))
    if not reason:
        words.refuse_many_words(column, request)
    return reason


def _as_in_training(table: Table, features: list[int], request: Request) -> SortedColumns:
    """`features` has the positions of the expected columns."""
    if not (coding := expected_coding(table.names or [], request)):
        return SortedColumns(features)
    result = SortedColumns(features[: len(coding.numbers)])
    for column, index in zip(coding.coded, features[len(coding.numbers) :], strict=True):
        if isinstance(column, WordColumn):
            result.add_words(column, table, index, request)
            _warn_of_new_words(column, result.cells[-1], table.title(index), request)
        elif dates := read_dates(table, index, request, is_known=True):
            result.add_dates(column, dates, index, request)
    return result


def _warn_of_new_words(column: WordColumn, codes: np.ndarray, title: str, request: Request) -> None:
    share = 1 - np.isin(codes, word_codes([*column.words, GAP])).mean()
    if share > 0.5:
        known = abridged(column.words, most=6)
        request.warn(
            f"{share:.0%} of its cells have words that the model does not know. It knows {known}.", title
        )
