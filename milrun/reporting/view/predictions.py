"""Reading back the tables that `milrun predict` wrote."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from milrun.errors import MilrunError
from milrun.models.prediction_files import BAGS_FILE, INSTANCES_FILE, Origin, csv_pieces
from milrun.text import one_line, unescape_cell

if TYPE_CHECKING:
    from milrun.models.prediction_tables import PredictionTables

_AMOUNTS = ("value", "risk")
_NUMBERS = ("score", "probability", "evidence", "is_key", "x", "y", "low", "high", *_AMOUNTS)
_NUMBERS_PER_LABEL = ("score_", "probability_", "has_")


@dataclass(kw_only=True)
class Predictions:
    """The two tables, with the instances in the order of the bags.

    The page has *columns* of scores to choose from: the file's own `score`, and then one for each of
    `labels`. Where an amount is predicted, they are how much an instance raises it, and lowers it.

    Attributes
    ----------
    starts : (n_bags + 1,), where each bag's rows start in `instances`
    labels : the classes or labels that have a score column of their own, except the background, whose
        high scores mark what is not key
    features : the data's own features, per bag, if `--data` gave plain ones
    """

    origin: Origin
    bags: pa.Table
    instances: pa.Table | None
    starts: np.ndarray
    labels: list[str]
    features: list[Any] | None = None
    feature_names: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, origin: Origin, bags: pa.Table, instances: pa.Table | None) -> Self:
        labels = [name.removeprefix("score_") for name in bags.column_names if name.startswith("score_")]
        return cls(
            origin=origin,
            bags=bags,
            instances=instances,
            starts=np.cumsum([0, *bags["n_instances"].to_pylist()]),
            labels=[label for label in labels if label != origin.background],
        )

    @property
    def amount(self) -> str | None:
        """The column of the predicted number or risk; None if labels are predicted."""
        return next((name for name in _AMOUNTS if name in self.bags.column_names), None)

    @property
    def has_several_labels(self) -> bool:
        return bool(self.labels) and all(f"has_{label}" in self.bags.column_names for label in self.labels)

    def has(self, column: str) -> bool:
        return self.instances is not None and column in self.instances.column_names

    def rows_of(self, bag: int) -> slice:
        return slice(*self.starts[bag : bag + 2])

    def scores(self, table: pa.Table, measure: str = "score") -> np.ndarray:
        """(rows, columns)"""
        if self.amount:
            return np.outer(table[measure], [1, -1])
        names = [measure, *(f"{measure}_{label}" for label in self.labels)]
        return np.column_stack([table[name if name in table.column_names else measure] for name in names])

    def keys(self) -> np.ndarray | None:
        """(instances, columns): which the model calls key, and key for each label. None if it calls none."""
        if self.instances is None or not self.has("is_key"):
            return None
        is_key = self.instances["is_key"].to_numpy() > 0
        distinct = pc.unique(self.instances["label"])
        numbers = pc.index_in(self.instances["label"], distinct).to_numpy()
        names = np.array([unescape_cell(cell) for cell in distinct.to_pylist()], dtype=object)
        return np.column_stack([is_key, *(is_key & (names == label)[numbers] for label in self.labels)])


def read_predictions(folder: Path) -> Predictions:
    if not (folder / BAGS_FILE).is_file():
        raise MilrunError(f"{folder} is not a folder with the {BAGS_FILE} that `milrun predict` writes.")
    bags = _read_table(folder / BAGS_FILE)
    of_labels = [] if set(_AMOUNTS) & set(bags.column_names) else ["score", "label"]
    _check_columns(bags, folder / BAGS_FILE, "bag_id", *of_labels, "n_instances")
    instances = None
    if "top_instance" in bags.column_names:
        instances = _read_table(folder / INSTANCES_FILE)
        _check_columns(instances, folder / INSTANCES_FILE, "bag_id", "instance_id", "score", *of_labels)
        instances = _by_bag(instances, bags, folder)
    return Predictions.of(Origin.read(folder), bags, instances)


def as_if_written(tables: "PredictionTables", origin: Origin) -> Predictions:
    """What `read_predictions` would give, had the tables been written."""
    bags, instances = (
        None if table is None else _parsed(pa.py_buffer(b"".join(csv_pieces(table))))
        for table in (tables.bags, tables.instances)
    )
    return Predictions.of(origin, bags, instances)


def texts_of(table: pa.Table, column: str) -> list[str]:
    return [unescape_cell(cell) for cell in table[column].to_pylist()]


def _parsed(source: Path | pa.Buffer) -> pa.Table:
    options = {
        "read_options": csv.ReadOptions(block_size=2**24),
        "parse_options": csv.ParseOptions(newlines_in_values=True),
    }
    with csv.open_csv(source, **options) as reader:
        names = reader.schema.names
    types = {
        name: pa.float64() if name in _NUMBERS or name.startswith(_NUMBERS_PER_LABEL) else pa.string()
        for name in names
    }
    types["n_instances"] = pa.uint32()
    return csv.read_csv(
        source, convert_options=csv.ConvertOptions(column_types=types, null_values=[]), **options
    )


def _read_table(path: Path) -> pa.Table:
    try:
        return _parsed(path)
    except FileNotFoundError:
        raise _damaged(path, "it is missing") from None
    except (pa.ArrowInvalid, UnicodeDecodeError) as error:
        raise _damaged(path, one_line(error)[:200]) from error


def _check_columns(table: pa.Table, path: Path, *needed: str) -> None:
    if lacking := [name for name in needed if table.column_names.count(name) != 1]:
        raise _damaged(path, f"it has no single column {lacking[0]}")
    if not table.num_rows:
        raise _damaged(path, "it has no rows")


def _by_bag(instances: pa.Table, bags: pa.Table, folder: Path) -> pa.Table:
    bag_of = pc.index_in(instances["bag_id"], bags["bag_id"]).fill_null(bags.num_rows).to_numpy()
    if np.bincount(bag_of).tolist() != bags["n_instances"].to_pylist():
        raise _damaged(folder / INSTANCES_FILE, f"its rows are not those that {BAGS_FILE} counts")
    return instances if (np.diff(bag_of) >= 0).all() else instances.take(np.argsort(bag_of, kind="stable"))


def _damaged(path: Path, cause: str) -> MilrunError:
    return MilrunError(f"{path} is not as `milrun predict` wrote it: {cause}. Predict again.")
