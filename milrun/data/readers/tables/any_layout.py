"""The instances of a table, with or without a header."""

from dataclasses import replace

from milrun.data.read_options import remedy
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.request import Request
from milrun.data.readers.tables.header_table import read_header_table
from milrun.data.readers.tables.headerless import LAYOUTS, read_headerless
from milrun.data.readers.tables.table import Table
from milrun.data.readers.tables.usual_names import is_index


def read_table(table: Table, request: Request) -> Instances:
    if not len(table):
        raise request.error("there are no rows of data.")
    if table.names and not request.options.bag_column:
        # pandas calls nameless columns 0, 1, 2..., which is no header.
        start = int(is_index(table.names[0]))
        if table.names[start:] == list(map(str, range(len(table.names) - start))):
            table = replace(table, names=None, columns=table.columns[start:])
    if table.names and _starts_with_data(table, request):
        table = table.with_names_as_first_row()
    if table.names:
        layout = request.use("layout") if request.options.layout in ("table", *LAYOUTS) else None
        positions = LAYOUTS[layout][1] if layout in LAYOUTS else {}
        return read_header_table(
            table, request, {role: at % len(table.names) for role, at in positions.items()}
        )
    if len(table.columns) < 2:
        raise request.error(
            "found only one column. Is this a data file? If so, name its delimiter with "
            f"{remedy('delimiter', 'CHARACTER')}."
        )
    return read_headerless(table, request)


def _starts_with_data(table: Table, request: Request) -> bool:
    """A row of nothing but words passes for a header, unless its label comes again further down."""
    number, names = str(request.options.label_column), table.names or []
    if not (request.options.text_column and number.isdecimal() and 1 <= int(number) <= len(names)):
        return False
    return names[int(number) - 1] in table.text(int(number) - 1).texts
