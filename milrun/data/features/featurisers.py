"""The table of milrun's own ways to describe a picture, which need no download."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np
from PIL import Image

# The value of `embed` for each, and the module of this folder that defines it as FEATURISER.
FEATURISERS = {
    "centrist": "centrist",
    "colour-centrist": "colour_centrist",
    "rings": "rings",
}


@dataclass(frozen=True)
class Featuriser:
    """Stored models name a featuriser, so its values must never change. Add another instead.

    Attributes
    ----------
    title : what messages call it
    describe : the vector of one picture or tile, of any size
    names : a name for each value, if they have any
    wants_rgb : whether it is given 8-bit RGB, or else the picture in its file's own mode
    """

    title: str
    describe: Callable[[Image.Image], np.ndarray]
    names: list[str] | None = None
    wants_rgb: bool = True


def featuriser(name: str) -> Featuriser:
    return import_module(f"{__package__}.{FEATURISERS[name]}").FEATURISER
