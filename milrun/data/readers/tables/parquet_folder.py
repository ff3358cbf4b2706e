"""One Parquet table that is saved as a folder of parts, as Spark, Dask, pandas and Arrow do."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from milrun.data.readers import limits
from milrun.data.readers.assembly.roles import locate
from milrun.data.readers.content import file_content, natural_order
from milrun.data.readers.request import Request
from milrun.data.readers.tables.parquet import read_parquet
from milrun.data.readers.tables.stacking import stacked_tables
from milrun.data.readers.tables.table import Table
from milrun.data.readers.tables.usual_names import candidates

_PART_NAME = re.compile(r"part[-.]\d|[0-9a-f]{32}-\d|.*-\d{5}-of-\d{5}")
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"


def read_parquet_folder(folder: Path, request: Request) -> Table | None:
    """The table, or None if the folder is something else, such as a Parquet file per bag."""
    places = [path.relative_to(folder) for path in folder.rglob("*.parquet") if path.is_file()]
    places = [place for place in places if not any(part.startswith((".", "_")) for part in place.parts)]
    beside = {Path(name).name for name in request.options.files()}
    places = [place for place in places if place.name not in beside]
    places.sort(key=lambda place: natural_order(place.as_posix()))
    if not places or not _is_one_table(folder, places[0], request):
        return None
    parts, n_values = {}, 0
    for place in places:
        own = replace(request, name=str(folder / place))
        if len(part := read_parquet(file_content(folder / place, own), own)):
            keys = {key: value for key, value in _keys(place).items() if key not in (part.names or [])}
            part.names = [*(part.names or []), *keys]
            part.columns += [pa.repeat(pa.scalar(value, pa.string()), len(part)) for value in keys.values()]
            parts[str(place)] = part
            limits.check_values(request.name, n_values := n_values + len(part) * len(part.columns))
    if not parts:
        raise request.error("there are no rows of data.")
    request.details["Layout"] = "Parquet table in parts"
    return stacked_tables(list(parts.values()), list(parts), request)


def _keys(place: Path) -> dict[str, str]:
    """The folder `slide=007` gives each row in it that value. It stays text, as ids must."""
    pairs = [part.split("=", 1) for part in place.parent.parts if "=" in part]
    return {unquote(key): "" if value == _NULL_KEY else unquote(value) for key, value in pairs}


def _is_one_table(folder: Path, first: Path, request: Request) -> bool:
    """Parts are named as such, or hold several bags each."""
    from pyarrow import parquet

    with replace(request, name=str(folder / first)).decoding("Parquet file"):
        file = parquet.ParquetFile(folder / first)
        names = [*file.schema_arrow.names, *_keys(first)]
        ids = locate(request.options.bag_column or "", names, len(names))
        groups = candidates("bag", names, range(len(names)))
        if not (ids or groups):
            return re.match(r"part-\d{5}|[0-9a-f]{32}-", first.name) is not None
        if _keys(first) or _PART_NAME.match(first.name) or folder.suffix == ".parquet":
            return True
        # An `id` or `image` in a bag's own file is the instance's, and never repeats.
        name = names[(ids or groups[0])[0]]
        count = len(file.read([name]).column(0).unique())
        return count > 1 and (count < file.metadata.num_rows or bool(ids) or name.lower().startswith("bag"))
