"""Cells that hold dates or times, as days since 1970."""

import re
import warnings
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column, is_placeholder, whole_number
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.table import Table

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b,?(.*)")
_WRITTEN = re.compile(
    rf"{_CLOCK}|(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}|\d\d?[- ]{_MONTH}[- ]\d+"
    rf"|{_MONTH} \d\d?,? \d{{4}})(,?[T ]+{_CLOCK}.*)?",
    re.IGNORECASE,
)
_NAMED_DATE = re.compile(r"(?<![a-z])(?i:date|datum|fecha)(?![a-z])|(?<=[a-z])Date|(?i:datetime)")
_NAMED_TIME = re.compile(r"(?i)time|(?<![a-z])(ts|epoch|created)(?![a-z])|_at$")
_YYYYMMDD = (19000101, 21001231)
# Name, the range of the years 1980 to 2060 or so, the value of 1970, and the value of a day.
_COUNTED = [
    ("seconds since 1970", 3e8, 3e9, 0, 86_400),
    ("milliseconds since 1970", 3e11, 3e12, 0, 86_400_000),
    ("a spreadsheet's day numbers", 29_000, 60_000, 25_569, 1),
]
_SAMPLED = 50


class Dates(NamedTuple):
    """`days` has NaN for a gap. `order` is "dmy" or "mdy" where the cells leave room for both."""

    days: np.ndarray
    form: str
    order: str | None = None


def may_hold_dates(table: Table, index: int) -> bool:
    """A quick look at a column of numbers, as there may be thousands."""
    name, first = table.reference(index), table.columns[index][0].as_py()
    is_long = isinstance(first, int | float) and _YYYYMMDD[0] <= first <= _YYYYMMDD[1]
    is_written = isinstance(first, str) and bool(
        re.fullmatch(r"(19|20)\d{6}", first) or _WRITTEN.fullmatch(first)
    )
    return is_long or is_written or bool(_NAMED_DATE.search(name) or _NAMED_TIME.search(name))


def read_dates(table: Table, index: int, request: Request, is_known: bool = False) -> Dates | None:
    """None for a column of something else, unless it `is_known` to hold dates."""
    cells = table.columns[index]
    if pa.types.is_temporal(cells.type):
        return Dates(_stored_days(cells), "")
    column = table.text(index)
    column = column.renamed(
        ["" if not text[:1].isdigit() and is_placeholder(text) else text for text in column.texts]
    )
    texts = list(filter(None, column.texts))
    dates: Dates | None
    if 2 * sum(map(bool, map(_WRITTEN.fullmatch, texts[:_SAMPLED]))) > len(texts[:_SAMPLED]):
        dates = _written(column, request)
    else:
        dates = _numbered(column, table.reference(index), is_known)
    if dates is None and not is_known:
        return None
    dates = dates or Dates(np.full(len(column.texts), np.nan), "")
    for text, days in zip(column.texts, dates.days.tolist(), strict=True):
        if text and np.isnan(days):
            advice = (
                "" if is_known else f", or leave the column out with {remedy('ignore_columns', column.name)}"
            )
            place = table.place(int(column.rows_with(text)[0]))
            raise request.error(f"{quoted(text)} is not a date. Correct it{advice}.", place, column.title)
    return dates._replace(days=dates.days[column.codes])


def _stored_days(cells: Any) -> np.ndarray:
    if pa.types.is_time(cells.type):
        return np.asarray(pc.cast(pc.cast(cells, pa.time64("ns")), pa.int64()), dtype=float) / 86_400e9
    values = np.asarray(cells)
    spans = values if pa.types.is_duration(cells.type) else values - np.datetime64("1970-01-01")
    return spans / np.timedelta64(1, "D")


def _parsed(texts: list[str], layout: str) -> np.ndarray:
    import pandas as pd

    with warnings.catch_warnings(action="ignore"):
        moments = pd.to_datetime(pd.Series(texts, dtype=object), format=layout, errors="coerce", utc=True)
    return (moments.dt.tz_localize(None).to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def _in_order(texts: list[str], order: str) -> np.ndarray:
    def year_first(text: str) -> str:
        if not (found := _YEAR_LAST.fullmatch(text)):
            return f"1970-01-01 {text}" if re.fullmatch(_CLOCK, text, re.IGNORECASE) else text
        day, month = (found[1], found[3]) if order == "dmy" else (found[3], found[1])
        century = "" if len(found[4]) == 4 else "19" if found[4] >= "69" else "20"
        return f"{century}{found[4]}-{month:0>2}-{day:0>2}{found[5]}" if int(month) <= 12 else ""

    spelled = [year_first(text) if _WRITTEN.fullmatch(text) else "" for text in texts]
    days = _parsed(spelled, "ISO8601")
    # The lenient parser is slow, and would swap a day and a month to make them fit.
    odd = [at for at in np.flatnonzero(np.isnan(days)) if re.search(rf"(?i){_MONTH}|[AP]M", spelled[at])]
    if odd:
        days[odd] = _parsed([spelled[at] for at in odd], "mixed")
    return days


def _written(column: Column, request: Request) -> Dates:
    if not (example := next(filter(None, map(_YEAR_LAST.fullmatch, column.texts)), None)):
        return Dates(_in_order(column.texts, "dmy"), "")
    stated = request.use("date_order") or ("dmy" if example[2] == "." else None)
    readings = {order: _in_order(column.texts, order) for order in ([stated] if stated else ["dmy", "mdy"])}
    order, *others = sorted(readings, key=lambda order: np.isnan(readings[order]).sum())
    if others and np.isnan(readings[order]).sum() == np.isnan(readings[others[0]]).sum():
        raise request.error(
            f"in {quoted(example[0])} the day or the month may come first. Say which with "
            f"{remedy('date_order', 'dmy|mdy')}.",
            column.title,
        )
    return Dates(readings[order], "day first" if order == "dmy" else "month first", order)


def _numbered(column: Column, name: str, is_known: bool) -> Dates | None:
    """Numbers are dates only if the column's name agrees, or if many are valid as YYYYMMDD."""
    is_date = is_known or bool(_NAMED_DATE.search(name))
    whole = [whole_number(text) or 0 for text in column.texts]
    is_filled = np.array(column.texts, dtype=object) != ""
    nearly = None
    for form, layout, low, high in (("YYYYMMDD", "%Y%m%d", *_YYYYMMDD), ("YYMMDD", "%y%m%d", 101, 991231)):
        if is_date or (form == "YYYYMMDD" and is_filled.sum() > 3):
            days = _parsed([f"{each:06}" if low <= each <= high else "" for each in whole], layout)
            if (share := np.isfinite(days).sum() / max(is_filled.sum(), 1)) == 1:
                return Dates(days, form)
            nearly = Dates(days, form) if is_date and share > 0.9 else nearly
    values = np.array(
        [float(text) if re.fullmatch(r"\d+(\.\d*)?", text) else np.nan for text in column.texts]
    )
    for form, first, last, origin, day in _COUNTED:
        is_named = is_date or (not origin and _NAMED_TIME.search(name))
        if is_named and is_filled.any() and ((first <= values) & (values <= last))[is_filled].all():
            return Dates((values - origin) / day, form)
    return nearly
