"""Which mark separates the columns of a text table.

The libraries for this misread ordinary files. CleverCSV 0.8 misses the mark where cells list labels, as in
`s1;sea, sky`, below a title or without a header. DuckDB 2.0 misses it beside titles and rows of bare
separators, and in prose. Its search for the header also fails on titles, comments and headerless layouts.
"""

import csv
import re
from itertools import islice, product
from string import digits

from milrun.data.readers.assembly.cells import is_number, name_key
from milrun.data.readers.content import numbered_lines
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.header import COMMENT
from milrun.data.readers.tables.usual_names import TEXT_NAME

DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_SEARCHED_BYTES = 2**21
_NAMES_SEARCHED = 50


def given_delimiter(request: Request) -> str | None:
    given = request.use("delimiter")
    if given is None:
        return None
    named = {name: mark for mark, name in DELIMITERS.items()} | {"\\t": "\t", "whitespace": " "}
    delimiter = named.get(given.lower(), given)
    if not re.fullmatch(r"[\t !#-~]", delimiter):
        raise request.error(f"the delimiter must be one character, 'tab' or 'space', not {quoted(given)}.")
    return delimiter


def likely_delimiter(text: bytes, request: Request) -> str:
    """Of the marks that divide most rows, the one that gives equal rows with the most numbers."""
    lines = [
        line[:20_000]
        for _, line in islice(numbered_lines(text[:_SEARCHED_BYTES].decode(errors="ignore").encode()), 60)
    ]
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not COMMENT.match(line)] or lines
    # Sentences are full of commas and spaces, but their column's name stands between two delimiters.
    prose = name_key(request.options.text_column or TEXT_NAME)
    for line, mark in product(lines[:10] if prose.strip(digits) else [], "\t;,|"):
        if mark in line and prose in map(name_key, line.split(mark)[:_NAMES_SEARCHED]):
            return mark
    lines = lines[len(lines) // 3 :]
    scores = {}
    for mark in "\t;,|":
        rows = [next(csv.reader([line.strip("\n")], delimiter=mark, skipinitialspace=True)) for line in lines]
        rows = [row for row in rows if len(row) > 1]
        if rows and 2 * len(rows) >= len(lines):
            cells = [cell for row in rows for cell in row[:50] if cell.strip()]
            widths = [len(row) for row in rows]
            regularity = max(map(widths.count, widths)) / len(lines)
            scores[mark] = (1 + regularity) * (0.1 + sum(map(is_number, cells)) / max(len(cells), 1))
    spaced_numbers = all(
        re.fullmatch(r"[-+.\deE\s]+", line) and re.search(r"\d +[-+.\d]", line) for line in lines
    )
    return " " if spaced_numbers or not scores else max(scores, key=scores.__getitem__)
