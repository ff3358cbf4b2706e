"""Opening a table of any kind, by its content."""

import re
from collections.abc import Callable

from milrun.data.readers.content import File, utf8_text, zip_members
from milrun.data.readers.request import Request
from milrun.data.readers.tables.delimited import read_delimited
from milrun.data.readers.tables.parquet import read_parquet
from milrun.data.readers.tables.table import Table
from milrun.data.readers.tables.xlsx import read_xlsx

PICKLE_REFUSAL = (
    "this is a pickle, and loading one can run code. Save each bag as a plain array instead, as with "
    "np.save(name, matrix)."
)


def binary_table(
    content: bytes, request: Request, fits: Callable[[Table], bool] | None = None
) -> Table | None:
    """The table in a Parquet or xlsx file, or None if the content may be text."""
    if content.startswith(b"PAR1") and b"\x00" in content:
        request.details["Layout"] = "Parquet table"
        return read_parquet(content, request)
    if content.startswith(b"PK\x03\x04"):
        members = zip_members(content, request)
        if any(name.startswith("xl/") for name in members):
            request.details["Layout"] = "xlsx table"
            return read_xlsx(content, request, fits)
        if any(name.endswith(".pkl") for name in members):
            raise request.error(PICKLE_REFUSAL)
        raise request.error(
            f"this zip archive holds {len(members)} entries, and is no xlsx or npz file. Unpack it."
        )
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise request.error("this is an old (.xls) or encrypted workbook. Save it as plain xlsx or CSV.")
    if re.match(rb"\x80[\x02-\x05]", content):
        raise request.error(PICKLE_REFUSAL)
    return None


def read(file: File, request: Request) -> Table | None:
    return binary_table(file.content, request)


def any_table(content: bytes, request: Request, fits: Callable[[Table], bool] | None = None) -> Table:
    """Text cells stay text, whatever their column's name. `fits` chooses between a workbook's sheets."""
    table = binary_table(content, request, fits)
    return read_delimited(utf8_text(content, request), request, all_text=True) if table is None else table
