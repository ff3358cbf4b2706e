"""The cells of one file."""

from dataclasses import dataclass, field
from typing import Any

from milrun.data.readers.tables.table import Table


@dataclass
class Sample:
    """Attributes
    ----------
    matrix : (n_cells, n_features) array or CSR array
    names : of the features
    obs : what else is known of each cell, or None
    cell_names : an Arrow array, or None if the cells are merely counted
    transform : what was done to the stored values, which a model must find done to new ones
    details : how the file was understood
    """

    matrix: Any
    names: list[str]
    obs: Table | None = None
    cell_names: Any = None
    transform: str | None = None
    details: dict[str, str] = field(default_factory=dict)
