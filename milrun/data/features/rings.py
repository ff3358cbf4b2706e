"""Colours and edges in rings around a picture's centre, for small pictures of one object such as a cell.

Nothing depends on which way the object faces: turning or mirroring a picture leaves its values as they were.
"""

from functools import cache

import numpy as np
from PIL import Image

from milrun.data.features.featurisers import Featuriser

_SIDE = 32
_N_RINGS = 5
COLOURS = ["lightness", "redness", "yellowness"]
_MAPS = [*COLOURS, "edges", "outward_slope", "spots"]
_MEASURES = [*(f"{name}_{moment}" for moment in ("mean", "spread") for name in _MAPS), "elongation"]
_PERCENTILES = (10, 50, 90)


def opponent_colours(picture: Image.Image) -> list[np.ndarray]:
    """A map of each of `COLOURS`. Unlike red, green and blue, they vary apart from each other."""
    red, green, blue = np.moveaxis(np.asarray(picture) / 255, -1, 0)
    return [(red + green + blue) / 3, red - green, (red + green) / 2 - blue]


def describe(picture: Image.Image) -> np.ndarray:
    colours = opponent_colours(picture.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))
    down, right = np.gradient(colours[0])
    slope = right + 1j * down
    curvature = np.gradient(down, axis=0) + np.gradient(right, axis=1)
    rings, outward = _geometry()
    maps = np.reshape([*colours, np.abs(slope), (slope / outward).real, curvature], (len(_MAPS), -1))
    means = maps @ rings
    spreads = np.sqrt(np.maximum(maps**2 @ rings - means**2, 0))
    # Squaring makes opposite slopes alike, so the edges of a long object add up and a round one's cancel.
    squares = slope.ravel() ** 2
    elongation = np.abs(squares @ rings) / (np.abs(squares) @ rings + 1e-9)
    percentiles = np.percentile(maps[: len(colours)], _PERCENTILES, axis=1)
    return np.concatenate([means, spreads, elongation, percentiles], axis=None)


@cache
def _geometry() -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's weight in the mean of each ring, and its direction from the centre as a complex number."""
    down, right = np.indices((_SIDE, _SIDE)) - (_SIDE - 1) / 2
    offset = right + 1j * down
    ring = np.minimum(np.abs(offset) * _N_RINGS // (_SIDE / 2), _N_RINGS - 1)  # The last has the corners.
    members = ring.reshape(-1, 1) == np.arange(_N_RINGS)
    return members / members.sum(axis=0), offset / np.abs(offset)


FEATURISER = Featuriser(
    "colours and edges in rings",
    describe,
    names=[f"{measure}_ring_{ring + 1}" for measure in _MEASURES for ring in range(_N_RINGS)]
    + [f"{colour}_percentile_{percentile}" for percentile in _PERCENTILES for colour in COLOURS],
)
