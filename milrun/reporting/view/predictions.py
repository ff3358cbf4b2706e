"""Reading back the folder that `milrun predict` wrote."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from milrun.errors import MilrunError
from milrun.models.prediction_files import BAGS_FILE, INSTANCES_FILE, Origin
from milrun.text import one_line, unescape_cell

_NUMBER_COLUMNS = ("score", "probability", "has", "is_key", "x", "y")


@dataclass(kw_only=True)
class Predictions:
    """The two tables, with the instances in the order of the bags.

    Attributes
    ----------
    starts : (n_bags + 1,), where each bag's rows start in `instances`
    labels : the classes or labels that have a score column of their own, except the background, whose
        high scores mark what is not key
    features : the data's own features, per bag, if `--data` gave plain ones
    """

    folder: Path
    origin: Origin
    bags: pa.Table
    instances: pa.Table | None
    starts: np.ndarray
    labels: list[str]
    features: list[Any] | None = None
    feature_names: list[str] = field(default_factory=list)

    @property
    def has_several_labels(self) -> bool:
        return bool(self.labels) and all(f"has_{label}" in self.bags.column_names for label in self.labels)

    def has(self, column: str) -> bool:
        return self.instances is not None and column in self.instances.column_names

    def scores(self, table: pa.Table, measure: str = "score") -> np.ndarray:
        """(rows, 1 + n_labels): the overall score, and then each label's, where the table has that."""
        names = [measure, *(f"{measure}_{label}" for label in self.labels)]
        return np.column_stack([table[name if name in table.column_names else measure] for name in names])


def read_predictions(path: Path) -> Predictions:
    """`path` is the folder, or one of its files."""
    folder = path.parent if path.name in (BAGS_FILE, INSTANCES_FILE) else path
    if not (folder / BAGS_FILE).is_file():
        raise MilrunError(f"{path} is not a folder with the {BAGS_FILE} that `milrun predict` writes.")
    bags = _read_table(folder / BAGS_FILE, "bag_id,score,label,n_instances")
    instances, starts = None, np.cumsum([0, *bags["n_instances"].to_pylist()])
    if "top_instance" in bags.column_names:
        instances = _read_table(folder / INSTANCES_FILE, "bag_id,instance_id,score,label")
        instances = _by_bag(instances, bags, folder)
    origin = Origin.read(folder)
    labels = [name.removeprefix("score_") for name in bags.column_names if name.startswith("score_")]
    return Predictions(
        folder=folder,
        origin=origin,
        bags=bags,
        instances=instances,
        starts=starts,
        labels=[label for label in labels if label != origin.background],
    )


def texts_of(table: pa.Table, column: str) -> list[str]:
    return [unescape_cell(cell) for cell in table[column].to_pylist()]


def _read_table(path: Path, needed: str) -> pa.Table:
    options = {
        "read_options": csv.ReadOptions(block_size=2**24),
        "parse_options": csv.ParseOptions(newlines_in_values=True),
    }
    try:
        with csv.open_csv(path, **options) as reader:
            names = reader.schema.names
        numeric = [name for name in names if {name, name.partition("_")[0]} & set(_NUMBER_COLUMNS)]
        types = {name: pa.float64() if name in numeric else pa.string() for name in names}
        types["n_instances"] = pa.uint32()
        table = csv.read_csv(
            path, convert_options=csv.ConvertOptions(column_types=types, null_values=[]), **options
        )
    except FileNotFoundError:
        raise _damaged(path, "it is missing") from None
    except (pa.ArrowInvalid, UnicodeDecodeError) as error:
        raise _damaged(path, one_line(error)[:200]) from error
    if lacking := [name for name in needed.split(",") if names.count(name) != 1]:
        raise _damaged(path, f"it has no single column {lacking[0]}")
    if not table.num_rows:
        raise _damaged(path, "it has no rows")
    return table


def _by_bag(instances: pa.Table, bags: pa.Table, folder: Path) -> pa.Table:
    bag_of = pc.index_in(instances["bag_id"], bags["bag_id"]).fill_null(bags.num_rows).to_numpy()
    if np.bincount(bag_of).tolist() != bags["n_instances"].to_pylist():
        raise _damaged(folder / INSTANCES_FILE, f"its rows are not those that {BAGS_FILE} counts")
    return instances if (np.diff(bag_of) >= 0).all() else instances.take(np.argsort(bag_of, kind="stable"))


def _damaged(path: Path, cause: str) -> MilrunError:
    return MilrunError(f"{path} is not as `milrun predict` wrote it: {cause}. Predict again.")
