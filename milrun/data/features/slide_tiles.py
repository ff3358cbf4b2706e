"""Finding the tiles of a slide that show tissue, and keeping their features in the cache as they come."""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from milrun.data.cache import Arrays, array_path, cached_arrays
from milrun.data.disk_bags import DiskBag, file_stamp
from milrun.data.features.pictures import FilePath, check_tile_count, tile_corners
from milrun.data.features.slides import LEVEL_TOLERANCE, Slide, file_key
from milrun.data.progress import progress_bar
from milrun.data.read_options import remedy
from milrun.errors import MilrunError
from milrun.numerics.state import State

# Part of the cache's keys. Raise it when a slide would give other tiles, or a tile other pixels.
_VERSION = 1
USUAL_MPP = 0.5  # that of a 20x objective
_MOST_ENLARGEMENT = 1.25
_SAMPLES_ACROSS_TILE = 8
_MOST_SAMPLES = 16_000_000
_LEAST_TISSUE = 0.05  # of a tile
# Glass is bright and has no colour; what was not lit is black. All are levels out of 255.
_DARKEST_GLASS, _MOST_COLOUR_OF_GLASS, _BRIGHTEST_BLACK = 200, 15, 20
_TILES_IN_PART = 128


@dataclass
class SlideScale(State):
    """The scale at which slides are cut.

    Attributes
    ----------
    mpp : micrometres per pixel of a tile, or None for each file's own pixels
    scanned_mpp : those of a slide that states none
    tissue_only : whether blank tiles are left out
    """

    mpp: float | None = None
    scanned_mpp: float | None = None
    tissue_only: bool = True

    @classmethod
    def fit(cls, paths: Sequence[FilePath], mpp: float | None, scanned_mpp: float | None) -> Self:
        if mpp is None and (scanned_mpp or any(map(_states_its_scale, paths))):
            mpp = USUAL_MPP
        return cls(mpp, scanned_mpp)

    def __str__(self) -> str:
        return "full resolution" if self.mpp is None else f"{self.mpp:g} micrometres per pixel"

    def tile_side(self, slide: Slide, tile: int) -> int:
        """In pixels of the slide's finest level."""
        if self.mpp is None:
            return tile
        if not (scanned := slide.mpp or self.scanned_mpp):
            raise MilrunError(
                f"{slide.path} states no scale, so it cannot be cut at {self}. Give the scale at which it "
                f"was scanned, about 0.5 for 20x and 0.25 for 40x, with {remedy('scanned_mpp', 'NUMBER')}."
            )
        if scanned > self.mpp * _MOST_ENLARGEMENT:
            raise MilrunError(
                f"{slide.path} has {scanned:g} micrometres per pixel, too coarse to be cut at {self.mpp:g}. "
                f"Leave it out, or train on all the slides with {remedy('mpp', f'{scanned:g}')}."
            )
        shrink = self.mpp / scanned
        near = [level for level in slide.downsamples if abs(np.log(level / shrink)) < np.log(LEVEL_TOLERANCE)]
        return round(tile * (near[0] if near else shrink))

    def tiles(self, path: FilePath, tile: int) -> np.ndarray:
        """The boxes of a slide's tiles, row by row."""
        with Slide(path) as slide:
            side = self.tile_side(slide, tile)
            lefts, tops = tile_corners(slide.size, side)
            check_tile_count(len(lefts) * len(tops), path, _MOST_SAMPLES)
            shares = np.ones((len(tops), len(lefts)))
            if self.tissue_only:
                key = f"tissue-{_VERSION}-{side}-{file_key(path)}"
                shares = cached_arrays(key, lambda: {"shares": _tissue_shares(slide, side)})["shares"]
        rows, columns = np.nonzero(shares >= _LEAST_TISSUE)
        if not len(rows):
            raise MilrunError(f"No tissue was found in {path}. Move it out of the folder.")
        check_tile_count(len(rows), path)
        corners = np.column_stack([lefts[columns], tops[rows]])
        return np.hstack([corners, corners + side])


def _states_its_scale(path: FilePath) -> bool:
    with Slide(path) as slide:
        return slide.mpp is not None


def _tissue_shares(slide: Slide, side: int) -> np.ndarray:
    """The share of each tile that is neither glass nor black, going by an overview."""
    shrink = max(side / _SAMPLES_ACROSS_TILE, (slide.size[0] * slide.size[1] / _MOST_SAMPLES) ** 0.5)
    pixels = np.asarray(slide.overview(max(1, round(max(slide.size) / shrink))))
    brightest, darkest = pixels.max(axis=2), pixels.min(axis=2)
    is_glass = (brightest >= _DARKEST_GLASS) & (brightest - darkest <= _MOST_COLOUR_OF_GLASS)
    shares = (~is_glass & (brightest > _BRIGHTEST_BLACK)).astype(np.float32)
    for axis, corners in zip((1, 0), tile_corners(slide.size, side), strict=True):
        scale = shares.shape[axis] / slide.size[1 - axis]
        starts = np.minimum(np.round(corners * scale).astype(int), shares.shape[axis] - 1)
        spans = [slice(start, start + max(1, round(side * scale))) for start in starts]
        shares = np.stack([np.moveaxis(shares, axis, 0)[span].mean(axis=0) for span in spans], axis=axis)
    return shares


def tile_features(
    path: FilePath,
    boxes: np.ndarray,
    tile: int,
    describe: Callable[[Iterable[Image.Image]], np.ndarray],
    describer: str,
    title: str,
) -> DiskBag | np.ndarray:
    """A row for each box, left in the cache where that can be written. `describer` names `describe`."""
    settings = f"{_VERSION} {file_key(path)} {tile} {describer}".encode() + boxes.astype("<i8").tobytes()
    key = f"tiles-{hashlib.sha256(settings).hexdigest()}"

    def of_part(slide: Slide, start: int) -> Arrays:
        pictures = (slide.picture(box, tile) for box in boxes[start : start + _TILES_IN_PART])
        return {"features": describe(pictures).astype(np.float32)}

    def of_slide() -> Arrays:
        parts = []
        with progress_bar(f"{title}: {len(boxes):,} tiles") as report, Slide(path) as slide:
            for start in range(0, len(boxes), _TILES_IN_PART):
                report(start, len(boxes))
                parts.append(cached_arrays(f"{key}/{start}", partial(of_part, slide, start))["features"])
        return {"features": np.concatenate(parts)}

    features, stored = cached_arrays(key, of_slide)["features"], array_path(key)
    if not stored.is_file():
        return features
    shutil.rmtree(stored.with_suffix(""), ignore_errors=True)
    return DiskBag(
        path=stored,
        variable="features",
        open_array=_open_stored,
        stamp=file_stamp(stored),
        shape=features.shape,
        dtype=features.dtype,
    )


@contextmanager
def _open_stored(path: Path, name: str) -> Iterator[np.ndarray]:
    with np.load(path) as archive:
        yield archive[name]
