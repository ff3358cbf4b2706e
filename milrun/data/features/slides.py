"""Slide files and very large images, read a region at a time through OpenSlide."""

import hashlib
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image, TiffImagePlugin

from milrun.data.cache import cache_folder, sole_writer
from milrun.data.describe import abridged
from milrun.data.disk_bags import file_stamp
from milrun.data.features.pictures import (
    FilePath,
    Levels,
    TooLargeToDecode,
    in_colour,
    is_deep,
    opened,
    read_colour,
)
from milrun.data.image_suffixes import IMAGE_SUFFIXES, SLIDE_SUFFIXES
from milrun.data.progress import progress_bar
from milrun.errors import MilrunError, import_extra
from milrun.files import replacing
from milrun.text import one_line

MOST_WHOLE_PIXELS = 80_000_000  # A larger image and its copies would take most of 2 GB.
LEVEL_TOLERANCE = 1.02  # A level that is this near to the wanted scale is taken as it is.
_BLOCK_SIDE = 2048
_COARSEST_MPP = 20  # A scale beyond any microscope's is a default for printing, such as 72 dots an inch.


def is_slide(path: FilePath) -> bool:
    """Whether it is a scanner's file, a TIFF with a pyramid of tiles, or too large to decode whole."""
    if Path(path).suffix.lower() in SLIDE_SUFFIXES:
        return True
    try:
        with opened(path) as image:
            return math.prod(image.size) > MOST_WHOLE_PIXELS or _is_pyramid(image)
    except TooLargeToDecode:
        return True
    except MilrunError:  # Pillow lacks some of the scanners' compressions.
        return find_spec("openslide") is not None and _has_tiles(path)


def _has_tiles(path: FilePath) -> bool:
    return import_module("openslide").OpenSlide.detect_format(path) is not None


def _is_pyramid(image: Any) -> bool:
    if image.format != "TIFF" or TiffImagePlugin.TILEWIDTH not in image.tag_v2 or is_deep(image):
        return False
    width = image.width
    image.seek(min(1, image.n_frames - 1))
    return image.width < width or TiffImagePlugin.SUBIFD in image.tag_v2


def file_key(path: FilePath) -> str:
    """Names a file's cached work. Hashing a folder of slides would take minutes in every command."""
    return hashlib.sha256(ascii([os.path.realpath(path), file_stamp(Path(path))]).encode()).hexdigest()


def find_slides(folder: FilePath, bag_ids: Iterable[str]) -> dict[str, Path]:
    """Each bag's slide: the file in or below `folder` whose path ends in its id, but for the suffix."""
    if not os.path.isdir(folder):
        raise MilrunError(f"There is no folder {folder}.")
    by_id: dict[str, list[Path]] = {}
    for parent, _, names in os.walk(folder, followlinks=True):
        for path in (Path(parent, name) for name in sorted(names)):
            if path.suffix.lower() in IMAGE_SUFFIXES | SLIDE_SUFFIXES:
                parts = path.relative_to(folder).parent.parts
                for start, name in product(range(len(parts) + 1), (path.stem, path.name)):
                    by_id.setdefault("/".join([*parts[start:], name]), []).append(path)
    found = {bag_id: by_id.get(bag_id, []) for bag_id in bag_ids}
    if absent := [bag_id for bag_id, paths in found.items() if not paths]:
        raise MilrunError(
            f"{folder} has no slide for {abridged(absent, most=5)}. A slide is named like its bag, as in "
            f"{absent[0]}.svs."
        )
    return {bag_id: _the_slide(bag_id, paths) for bag_id, paths in found.items()}


def _the_slide(bag_id: str, paths: list[Path]) -> Path:
    """Feature extractors leave masks and previews that are named like the slide."""
    slides = paths if len(paths) == 1 else list(filter(is_slide, paths))
    if len(slides) != 1:
        rivals = abridged([str(path) for path in slides or paths], most=3)
        raise MilrunError(f"{rivals} could each be the slide {bag_id}. Give a folder that holds just one.")
    return slides[0]


class Slide:
    """A slide or any other image, for use in a `with` block. Boxes are in pixels of its finest level.

    An ordinary image needs no OpenSlide. `levels` are as for `read_colour`.

    Attributes
    ----------
    size : the width and height
    mpp : micrometres per pixel, or None if the file does not say
    downsamples : how many times smaller than the finest each level is
    """

    def __init__(self, path: FilePath, levels: Levels | None = None) -> None:
        self.path = path
        self.mpp: float | None = None
        self.downsamples: Sequence[float] = [1.0]
        self._file: Any = self._opened() if is_slide(path) else read_colour(path, levels)
        self.size: tuple[int, int] = getattr(self._file, "dimensions", None) or self._file.size

    def _opened(self) -> Any:
        openslide = import_extra("openslide", "slides", f"The slide {self.path}")
        with self._naming_damage():
            has_tiles = Path(self.path).suffix.lower() in SLIDE_SUFFIXES or _has_tiles(self.path)
            file = openslide.OpenSlide(self.path if has_tiles else _as_pyramid(self.path))
            self.downsamples = file.level_downsamples
            mpp = float(file.properties.get(openslide.PROPERTY_NAME_MPP_X, 0))
        self.mpp = mpp if 0 < mpp < _COARSEST_MPP else None
        return file

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def boxes(self, positions: np.ndarray, patch_size: float | None, unit: str | None) -> np.ndarray:
        """The left, top, right and bottom of the patches whose top left corners lie at `positions`."""
        if unit is None or patch_size is None or not patch_size > 0:
            raise MilrunError(
                f"The patches cannot be placed on {self.path}, as their features' files state no unit and "
                "size. If the positions are in pixels of its finest level, as CLAM's are, give a patch's "
                "side in those pixels, as in --patch-size 256."
            )
        if (pixel := 1.0 if unit == "pixel" else self.mpp) is None:
            raise MilrunError(f"The patches' positions are in micrometres, but {self.path} states no scale.")
        corners = np.asarray(positions, dtype=float)
        boxes = np.hstack([corners, corners + patch_size]) / pixel
        if (outside := ((boxes[:, :2] >= self.size) | (boxes[:, 2:] <= 0)).any(axis=1)).any():
            raise MilrunError(
                f"{outside.sum()} of the {len(boxes)} patches lie outside {self.path}, which has "
                f"{self.size[0]} x {self.size[1]} pixels. Is it the slide that they were cut from?"
            )
        return boxes.round().astype(np.int64)

    def overview(self, longest_side: int) -> Image.Image:
        """The whole slide. A box lies in it at `box * overview.width / slide.size[0]`."""
        shrink = max(1.0, max(self.size) / longest_side)
        width, height = (max(1, round(length / shrink)) for length in self.size)
        return self._region((0, 0, *self.size), width, height)

    def picture(self, box: Sequence[int] | np.ndarray, side: int) -> Image.Image:
        """A patch, `side` pixels wide and high."""
        return self._region(box, side, side)

    def _region(self, box: Sequence[int] | np.ndarray, width: int, height: int) -> Image.Image:
        """Read in blocks, since a file need not have a level that is small enough to read at once."""
        left, top, right, bottom = map(int, box)
        if isinstance(self._file, Image.Image):
            whole = (left, top, right, bottom) == (0, 0, *self.size)
            inside = (left, top, min(right, self.size[0]), min(bottom, self.size[1]))
            region = self._file if whole else self._file.crop(inside)
            return region.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)
        across, down = (right - left) / width, (bottom - top) / height
        level = self._file.get_best_level_for_downsample(across * LEVEL_TOLERANCE)
        downsample = self.downsamples[level]
        step = max(1, int(_BLOCK_SIDE * downsample / max(across, down)))
        region = Image.new("RGB", (width, height))
        for y, x in product(range(0, height, step), range(0, width, step)):
            columns, rows = min(step, width - x), min(step, height - y)
            size = max(1, round(columns * across / downsample)), max(1, round(rows * down / downsample))
            corner = round(left + x * across), round(top + y * down)
            with self._naming_damage():
                block = self._file.read_region(corner, level, size)
            # The parts of a slide that were not scanned are transparent.
            block = block.convert("RGB") if block.getextrema()[3][0] == 255 else in_colour(block)
            region.paste(block.resize((columns, rows), Image.Resampling.BICUBIC, reducing_gap=2), (x, y))
        return region

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except import_module("openslide").OpenSlideError as error:
            raise MilrunError(
                f"The slide {self.path} is damaged, cut short or of an unknown kind ({one_line(error)})."
            ) from error


def _as_pyramid(path: FilePath) -> Path:
    """A lossless, tiled copy in the cache, made a strip at a time. PNG and JPEG have no other way in."""
    pyvips = import_extra("pyvips", "slides", f"The large image {path}")
    copy = cache_folder() / "pyramids" / f"{file_key(path)}.tif"
    with sole_writer(copy):
        if copy.exists():
            return copy
        try:
            image = pyvips.Image.new_from_file(path, access="sequential", fail_on="error")
            if image.format != "uchar" or image.get_n_pages() > 1:
                raise MilrunError(f"{path} is so large that it must have 8 bits a channel and one page.")
            if image.get_typeof("orientation") and image.get("orientation") != 1:
                image = pyvips.Image.new_from_file(path, fail_on="error").autorot()
            with progress_bar(f"Making a tiled copy of {path}"), replacing(copy) as scratch:
                image.colourspace("srgb").copy(xres=1, yres=1).tiffsave(
                    scratch, tile=True, pyramid=True, bigtiff=True, compression="deflate", level=1
                )
        except (pyvips.Error, OSError) as error:
            cause = one_line(" ".join(str(error).split()))
            raise MilrunError(
                f"The image {path} cannot be copied as tiles to {copy.parent}: {cause}"
            ) from error
    return copy
