"""The name that feature files give to the network that made them."""

import re
from functools import cache
from pathlib import Path

import numpy as np

from milrun.data.readers.arrays.hdf5 import hdf5_attributes
from milrun.data.readers.arrays.variables import ENCODER_NAMES
from milrun.data.readers.assembly.cells import as_text
from milrun.data.readers.request import Request, quoted

# STAMP adds a hash of its own code, which changes with its release.
_CODE_HASH = re.compile(r"-[0-9a-f]{8}$")


def stated_encoder(path: Path, request: Request) -> str:
    attributes = hdf5_attributes(path, ENCODER_NAMES, request) if path.is_file() else {}
    names = [np.ravel(attributes[name]) for name in ENCODER_NAMES if name in attributes]
    return next(
        (as_text(name.tolist()[0]) for name in names if len(name) == 1 and name.dtype.kind in "OSU"), ""
    )


def common_encoder(files: list[tuple[Path, str]], places: list[str], request: Request) -> str | None:
    """Each of `files` is a path and the name in one of its variables, if any."""
    in_attributes = cache(lambda path: stated_encoder(path, request))
    first: dict[str, tuple[str, str]] = {}
    for (path, own), place in zip(files, places, strict=True):
        if name := _CODE_HASH.sub("", (own or in_attributes(path)).strip()):
            first.setdefault(name.casefold(), (name, place))
    if len(first) > 1:
        (name, place), (other, other_place), *_ = first.values()
        raise request.error(
            f"its features are from the encoder {quoted(other)}, but those of {place} are from "
            f"{quoted(name)}. "
            "Keep each encoder's files in a folder of their own.",
            other_place,
        )
    return next((name for name, _ in first.values()), None)
