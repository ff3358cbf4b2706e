"""Finding the header among the first rows of a text file or worksheet."""

import re
from collections import Counter
from dataclasses import dataclass

from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import is_number, tidy
from milrun.data.readers.assembly.roles import SPLIT_WORDS
from milrun.data.readers.request import Request
from milrun.data.readers.tables.table import Record
from milrun.data.readers.tables.usual_names import possible_roles
from milrun.text import unescape_cell

HEAD_ROWS = 200
COMMENT = re.compile(r"\s*([%#|]|```)")


@dataclass
class Start:
    """The column names, if any, and the position of the first data row among the records."""

    names: list[str] | None
    first_row: int


def used_width(cells: list[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def usual_width(records: list[Record]) -> int:
    rows = [cells for _, cells in records if used_width(cells)]
    rows = [cells for cells in rows if not COMMENT.match(cells[0])] or rows
    widths = Counter(used_width(cells) for cells in rows[len(rows) // 3 :])
    return max(widths, key=lambda width: (widths[width], width), default=0)


def part_named(name: str) -> str | None:
    """The part of a split that a name such as `Training` or `val_ids` stands for."""
    word = re.sub(r"[\W_]*(ids?|set|slides?|bags?|patients?)$", "", name.strip().lower())
    return SPLIT_WORDS.get(word, "val" if word in ("val", "valid", "validation", "dev") else None)


def lists_parts(names: list[str]) -> bool:
    return len(set(map(part_named, names)) - {None}) > 1


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _numbers(cells: list[str]) -> int:
    return sum(map(is_number, cells))


def find_start(records: list[Record], request: Request) -> Start:
    """Skip titles and comments. A header has usual column names, or is the last full row of words."""
    if (line := request.use("header_line")) is not None:
        for position, (number, cells) in enumerate(records):
            if number == line and _filled(cells):
                return Start(_names(cells), position + 1)
        raise request.error(
            f"there are no column names here, as {remedy('header_line', line)} says.", f"line {line}"
        )
    for position, (_, cells) in enumerate(records if request.is_label_table else []):
        if lists_parts(cells) and not _parts_come_again(position, records):
            return Start(_names(cells), position + 1)
    width = usual_width(records)
    if request.options.layout in (None, "table"):
        named = _row_with_usual_names(records, width, request)
        if named is not None:
            return Start(_names(records[named][1]), named + 1)
    header = None
    for position, (_, cells) in enumerate(records):
        filled, numbers = _filled(cells), _numbers(cells)
        if not filled or (COMMENT.match(cells[0]) and (used_width(cells) != width or 2 * numbers < filled)):
            continue
        if header is None and _has_numbered_names(cells, records[position + 1 :]):
            return Start(_names(cells), position + 1)
        if not numbers and filled >= max(width - 1, min(width, 2)):
            if header is not None and not any(_numbers(later) for _, later in records[position:]):
                break
            header = position
        elif 2 * numbers >= filled or (numbers and filled >= width - 1):
            if header is None:
                return _without_header(position, request)
            break
    if header is None:
        return _without_header(
            next((i for i, (_, cells) in enumerate(records) if _filled(cells)), 0), request
        )
    return Start(_names(records[header][1]), header + 1)


def _parts_come_again(position: int, records: list[Record]) -> bool:
    """Beside `fold_0` and `fold_1`, a row of data says train and test too."""
    marked = [index for index, cell in enumerate(records[position][1]) if part_named(cell)]
    others = [cells for at, (_, cells) in enumerate(records) if at != position]
    return any(all(index < len(cells) and part_named(cells[index]) for index in marked) for cells in others)


def _without_header(position: int, request: Request) -> Start:
    if request.options.layout == "table":
        raise request.error(f"found no row of column names. Point to it with {remedy('header_line', 'N')}.")
    return Start(None, position)


def _names(cells: list[str]) -> list[str]:
    names = [unescape_cell(tidy(cell)) for cell in cells]
    names[0] = re.sub(r"^#\s+", "", names[0])
    return names


def _row_with_usual_names(records: list[Record], width: int, request: Request) -> int | None:
    best, best_score = None, (0, 0)
    for position, (_, cells) in enumerate(records):
        filled, numbers = _filled(cells), _numbers(cells)
        is_comment = (
            bool(cells) and COMMENT.match(cells[0]) and (used_width(cells) != width or "%" in cells[0])
        )
        if is_comment or 2 * filled < width:
            continue
        named = [
            i for i, cell in enumerate(cells) if not is_number(cell) and possible_roles(cell, request.options)
        ]
        if numbers:
            # In a data row, a label such as `case` or `y` comes again further down.
            below = [later for _, later in records[position + 1 :]]
            named = [i for i in named if not any(later[i : i + 1] == [cells[i]] for later in below)]
        if named and (len(named), filled) > best_score and (best is None or not numbers or len(named) > 1):
            best, best_score = position, (len(named), filled)
        elif filled >= width and (numbers or best is not None) and (width > 2 or best is not None):
            break
    return best


def _has_numbered_names(cells: list[str], below: list[Record]) -> bool:
    """Whether the row ends in 0, 1, 2..., as pandas names columns, and cannot be data."""
    words = len(cells) - _numbers(cells)
    if words == len(cells) or [cell.strip() for cell in cells[words:]] != list(
        map(str, range(len(cells) - words))
    ):
        return False
    rows = [later for _, later in below if len(later) == len(cells)]
    above_numbers = any(all(is_number(row[index]) for row in rows) for index in range(words))
    return bool(rows) and (above_numbers or len(cells) - words > 6)
