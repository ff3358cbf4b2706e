"""A bag's patches or tiles, packed small enough for a page to hold millions."""

import zlib
from base64 import b64encode
from typing import Any

import numpy as np


def heat_map(
    positions: np.ndarray, levels: np.ndarray, tile: float | None, most_cells: int
) -> dict[str, Any]:
    """Square cells of side `side`, each with its corner and a byte for each column of `levels`.

    With more than `most_cells` patches, a cell stands for `merged` x `merged` of them and has their
    highest level, so that no small finding disappears. `cells` is the deflated x and y, as float32 from
    `corner`, followed by one column after another. `frame` is the left, top, width and height to draw.
    """
    corner = positions.min(axis=0)
    positions = positions - corner
    side, merged = tile or _spacing(positions), 1
    cells = positions
    while len(cells) > most_cells:
        merged *= 2
        squares = (positions // (side * merged)) @ [1, 1j]
        distinct, cell_of = np.unique(squares, return_inverse=True)
        cells = np.column_stack([distinct.real, distinct.imag]) * side * merged
    if merged > 1:
        highest = np.zeros((len(cells), levels.shape[1]), np.uint8)
        np.maximum.at(highest, cell_of, levels)
        levels = highest
    order = np.lexsort(cells.T)  # Row by row, a grid's coordinates deflate to almost nothing.
    content = cells[order].T.astype("<f4").tobytes() + levels[order].T.tobytes()
    return {
        "corner": corner.tolist(),
        "frame": [*corner.tolist(), *(cells.max(axis=0) + side * merged).tolist()],
        "side": side * merged,
        "merged": merged,
        "count": len(cells),
        "cells": b64encode(zlib.compress(content, 4)).decode(),
    }


def _spacing(positions: np.ndarray) -> float:
    """The usual step between neighbours in a row or column; off a grid, the side of an equal share."""
    for along, across in (positions.T, positions.T[::-1]):
        order = np.lexsort([along, across])
        steps = np.diff(along[order])[np.diff(across[order]) == 0]
        if 4 * np.count_nonzero(steps) >= len(positions):
            return float(np.quantile(steps[steps > 0], 0.25, method="lower"))
    return float(positions.max() / np.sqrt(len(positions)) / 2) or 1.0
