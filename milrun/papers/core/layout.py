"""Laying a paper's table out: compact, in detail, or as CSV rows."""

import math

from milrun.papers.core.table import AVERAGING, SELECTION, UNEXPLAINED, Cell, Part, Table
from milrun.reporting.sheets import Entry, Sheet, measurement_text
from milrun.text import rounded

_VERDICT_MARKS = {"reproduced": "=", "above": "+"}
_CAUSE_MARKS = {UNEXPLAINED: "-", SELECTION: "S", AVERAGING: "A"}
_READING_MARK, _GAP_MARK = "R", "?"

LEGEND = [
    "A cell is measured/published. Parameters were chosen on training bags. Only marked cells count.",
    "Marks: = reproduced, + above, - below and unexplained, ? missing or partial.",
    "Below, with a measured cause: S selection (best of grid is not below), A averaging (F from the average "
    "precision and recall is not), R a later reading (the rows so headed are not).",
]


def tally_sentence(table: Table) -> str:
    """How the published cells fared; empty for a table without verdicts."""
    if not table.counted:
        return ""
    tally = table.tally()
    unexplained = sum(table.cause(cell) == UNEXPLAINED for cell in table.counted)
    below = f"{tally['below']} below" + (f" ({unexplained} unexplained)" if tally["below"] else "")
    still_open = f", {tally['open']} missing or partial" if tally["open"] else ""
    return (
        f"Of {len(table.counted)} cells with a published number: {tally['reproduced']} reproduced, "
        f"{tally['above']} above, {below}{still_open}."
    )


def _grid(cells: list[Cell]) -> tuple[list[Cell], dict[str, list[Cell | None]]]:
    """A cell to head each column, and the cells of each row."""
    heads = {cell.heading: cell for cell in cells}
    by_place = {(cell.row, cell.heading): cell for cell in cells}
    return list(heads.values()), {row: [by_place.get((row, head)) for head in heads] for row, _ in by_place}


def _compact_entry(table: Table, cell: Cell) -> Entry:
    ours = _GAP_MARK if cell.ours.missing else rounded(cell.ours.mean, cell.digits)
    figures = f"{ours}/{cell.published.without_sd}" if cell.published else ours
    mark = ""
    if cell.counted and cell.verdict:
        mark = _VERDICT_MARKS.get(cell.verdict) or _CAUSE_MARKS.get(table.cause(cell), _READING_MARK)
    elif not (cell.ours.complete or cell.ours.missing):
        mark = _GAP_MARK
    # Two measures a method leave no room for a space.
    return Entry(f"{figures}{'' if cell.subcolumn else ' '}{mark}".strip())


def compact_sheets(table: Table) -> list[Sheet]:
    """The paper's own rows and columns, one line a row."""
    sheets = []
    for part in table.parts:
        heads, rows = _grid([cell for cell in part.cells if not cell.extra])
        if part.is_detail or not rows:
            continue
        lines = [
            [Entry(row), *(_compact_entry(table, cell) if cell else Entry("") for cell in cells)]
            for row, cells in rows.items()
        ]
        if any(head.subcolumn for head in heads):
            lines.insert(0, [Entry(""), *(Entry(head.subcolumn) for head in heads)])
        sheets.append(Sheet(part.heading, [table.corner, *(head.column for head in heads)], [lines]))
    return sheets


def _ours(cell: Cell) -> Entry:
    return Entry(measurement_text(cell.ours, cell.digits), "" if cell.ours.complete else "open")


def _published(cell: Cell) -> Entry:
    return Entry(str(cell.published or "n/a"), "published")


def detailed_sheet(table: Table, part: Part) -> Sheet:
    """For each row: ours with its deviation, and then published and difference where there are any."""

    def difference(cell: Cell) -> Entry:
        size = "" if cell.difference is None else rounded(cell.difference, cell.digits)
        sign = "+" if size and float(size) > 0 else ""
        verdict = "" if part.is_later_reading else cell.verdict or ""
        return Entry(f"{sign}{size} {': '.join(filter(None, (verdict, table.cause(cell))))}".strip(), verdict)

    heads, rows = _grid(part.cells)
    compared = any(cell.published for cell in part.cells)
    groups = []
    for row, cells in rows.items():
        lines = {"ours": _ours}
        if any(cell and cell.published for cell in cells):
            lines |= {"published": _published} | ({"difference": difference} if part.show_differences else {})
        groups.append(
            [
                [
                    Entry(row if name == "ours" else ""),
                    *([Entry(name, "published")] if compared else []),
                    *(show(cell) if cell else Entry("") for cell in cells),
                ]
                for name, show in lines.items()
            ]
        )
    header = [table.corner, *([""] if compared else []), *(head.heading for head in heads)]
    return Sheet(part.heading, header, groups, 1 + compared)


def detailed_sheets(table: Table) -> list[Sheet]:
    return [detailed_sheet(table, part) for part in table.parts]


def _csv_fields(table: Table, part: Part, cell: Cell, compared: bool) -> dict[str, str]:
    def number(value: float | None) -> str:
        return "" if value is None or math.isnan(value) else rounded(value, cell.digits and cell.digits + 2)

    fields = {"": number(cell.ours.mean), "sd": number(cell.ours.sd)}
    printed = cell.published.text if cell.published else ""
    status = (cell.ours.gap or "not counted") if part.is_later_reading else cell.status or "measured"
    if not compared:
        return fields | {"status": status} | ({"published": printed} if printed else {})
    fields |= {"published": printed, "difference": number(cell.difference), "margin": number(cell.margin)}
    return fields | {"verdict": status} | ({"cause": table.cause(cell)} if cell.counted else {})


def csv_rows(table: Table) -> tuple[list[dict[str, str]], list[str]]:
    """The paper's rows, and the header. A column holds our mean, and is followed by those that judge it."""
    rows: dict[str, dict[str, str]] = {}
    for part in table.parts:
        compared = {cell.heading for cell in part.cells if cell.published and part.show_differences}
        for cell in part.cells:
            row = rows.setdefault(cell.row, {table.corner: cell.row})
            for field, text in _csv_fields(table, part, cell, cell.heading in compared).items():
                row[" ".join(filter(None, (cell.heading, part.suffix, field)))] = text
    header = dict.fromkeys(column for row in rows.values() for column in row)
    return list(rows.values()), sorted(header, key=lambda column: column.endswith(" cause"))
