"""A prediction's folder: `bags.csv`, `instances.csv`, and `prediction.json`, which describes them."""

import csv
import io
import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel

from milrun.errors import MilrunError
from milrun.files import Content, write_together
from milrun.models.prediction_migration import VERSION, upgraded
from milrun.text import escape_cell

if TYPE_CHECKING:
    import pandas as pd

    from milrun.data.bagset import BagSet
    from milrun.models.prediction_tables import PredictionTables

BAGS_FILE, INSTANCES_FILE, ORIGIN_FILE = "bags.csv", "instances.csv", "prediction.json"
PAGE_FILE = "view.html"
_ROWS_AT_ONCE = 50_000


class Origin(BaseModel):
    """`prediction.json`: what was predicted and how it was read, so that `milrun view` can read it again.

    Attributes
    ----------
    positive : of two classes, the one that has key instances
    background : the class that has no key instances, if one of several is
    thresholds : by class or label, the score above which the model calls an instance key, if it has one
    position_unit, patch_sizes : the unit of `x` and `y`, and by bag id a patch's side in it, if known
    levels : black and white in images of 16 or 32 bits
    checksums : the CRC-32 of each table as it was written, by its file's name
    """

    format: Literal["milrun prediction"] = "milrun prediction"
    version: int = VERSION
    method: str = ""
    data: str = ""
    in_catalogue: bool = False
    problem: str | None = None
    options: dict[str, Any] = {}
    features: list[str] | int | None = None
    positive: str | None = None
    background: str | None = None
    thresholds: dict[str, float] = {}
    position_unit: str | None = None
    patch_sizes: dict[str, float] = {}
    levels: tuple[float, float] | None = None
    checksums: dict[str, int] = {}

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / ORIGIN_FILE
        try:
            return cls.model_validate(upgraded(json.loads(path.read_bytes()) if path.exists() else None))
        except ValueError as error:
            raise MilrunError(f"{path} is damaged, or from a newer milrun. Predict again.") from error


def patch_facts(data: "BagSet") -> dict[str, Any]:
    """The fields of `Origin` that say how to find the data's patches on their slides."""
    sizes = (
        [] if data.patch_sizes is None else zip(data.bag_ids.tolist(), data.patch_sizes.tolist(), strict=True)
    )
    return {
        "position_unit": data.position_unit,
        "patch_sizes": {str(bag): size for bag, size in sizes if size > 0},
    }


def check_nothing_is_lost(folder: Path) -> None:
    """Refuse a folder in which a new prediction would replace or remove somebody's work."""
    try:
        checksums = Origin.read(folder).checksums
    except MilrunError:
        raise in_the_way(folder / ORIGIN_FILE) from None
    for name in (BAGS_FILE, INSTANCES_FILE):
        if (path := folder / name).exists() and (name not in checksums or checksums[name] != _checksum(path)):
            raise in_the_way(path)


def write_prediction(tables: "PredictionTables", origin: Origin, folder: Path) -> None:
    """Whatever an earlier prediction left in the folder is removed, its page included."""
    checksums: dict[str, int] = {}

    def summed(name: str, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            checksums[name] = zlib.crc32(piece, checksums.get(name, 0))
            yield piece

    def description() -> Iterator[str]:  # Made only once the tables are written, and their sums known.
        yield origin.model_copy(update={"checksums": checksums}).model_dump_json() + "\n"

    files: dict[Path, Content] = {
        folder / name: summed(name, csv_pieces(table))
        for name, table in ((BAGS_FILE, tables.bags), (INSTANCES_FILE, tables.instances))
        if table is not None
    }
    stale = [folder / name for name in (PAGE_FILE, BAGS_FILE, INSTANCES_FILE)]
    write_together(files | {folder / ORIGIN_FILE: description()}, stale)


def csv_pieces(table: "pd.DataFrame") -> Iterator[bytes]:
    """A table as CSV in which no cell is a formula to a spreadsheet. In pieces, as slides have many rows."""
    for start in range(0, max(len(table), 1), _ROWS_AT_ONCE):
        # The standard's line ending also makes the writer quote a cell that holds either of its characters.
        writer = csv.writer(text := io.StringIO(), lineterminator="\r\n")
        if start == 0:
            writer.writerow(map(escape_cell, table.columns))
        part = table.iloc[start : start + _ROWS_AT_ONCE]
        writer.writerows(zip(*(_cells(column) for _, column in part.items()), strict=True))
        yield text.getvalue().encode(errors="replace")  # A file's name need not be valid Unicode.


def _cells(column: "pd.Series") -> list[Any]:
    values = column.tolist()
    if column.dtype.kind in "biuf":
        return values
    escaped = {value: escape_cell(value) for value in set(values) if isinstance(value, str)}
    return [escaped.get(value, value) for value in values]


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            checksum = zlib.crc32(piece, checksum)
    return checksum


def in_the_way(path: Path) -> MilrunError:
    return MilrunError(
        f"{path} may hold your work: it has been edited since milrun wrote it, or this version of milrun did "
        "not write it. Name another folder with --out, or give --force to replace it."
    )
