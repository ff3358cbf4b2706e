"""The unit of patches' positions and a patch's side, as feature extractors state them in HDF5 attributes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

ATTRIBUTES = [
    "patch_size_level0",
    "patch_size",
    "patch_level",
    "downsample",
    "tile_size_um",
    "tile_size",
    "unit",
]


def patch_geometry(attributes: Mapping[str, Any]) -> tuple[str, float] | None:
    """`BagSet.position_unit` and the side in it. None unless both are certain."""

    def number(name: str) -> float:
        values = np.ravel(attributes.get(name, []))
        return float(values[0]) if len(values) and values.dtype.kind in "iuf" else np.nan

    is_in_micrometres = np.ravel(attributes.get("unit", [])).tolist() in (["um"], [b"um"])
    stated = [
        ("micrometre", number("tile_size_um")),  # STAMP
        ("micrometre", number("tile_size") if is_in_micrometres else np.nan),  # STAMP 2.0
        ("pixel", number("patch_size_level0")),  # TRIDENT
        # CLAM states the side at the level that it cut, and the positions at level 0.
        ("pixel", number("patch_size") * (1 if number("patch_level") == 0 else number("downsample"))),
    ]
    return next(((unit, side) for unit, side in stated if 0 < side < np.inf), None)
