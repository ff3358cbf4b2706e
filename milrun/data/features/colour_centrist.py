"""CENTRIST's texture together with the spread of colours, for tiles in which a stain's colour matters."""

import numpy as np
from PIL import Image

from milrun.data.features import centrist
from milrun.data.features.featurisers import Featuriser
from milrun.data.features.rings import COLOURS, opponent_colours

_SIDE = 64  # of the copy whose colours are counted
_PERCENTILES = (2, 10, 25, 50, 75, 90, 98)


def describe(picture: Image.Image) -> np.ndarray:
    colours = opponent_colours(picture.resize((_SIDE, _SIDE), Image.Resampling.BOX))
    percentiles = np.percentile(colours, _PERCENTILES, axis=(1, 2))
    return np.concatenate([percentiles, centrist.describe(centrist.grey_levels(picture))], axis=None)


FEATURISER = Featuriser(
    "colours and CENTRIST",
    describe,
    names=[f"{colour}_percentile_{percentile}" for percentile in _PERCENTILES for colour in COLOURS]
    + [f"pattern_{code + 1}" for code in range(centrist.N_BINS)],
)
