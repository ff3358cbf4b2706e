"""Opening image files the right way up, and cutting them into tiles."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from milrun.errors import MilrunError

MAX_TILES = 100_000
_QUARTER_TURNS = (5, 6, 7, 8)  # values of the Exif orientation

FilePath = str | PathLike[str]
Box = tuple[int, int, int, int]  # left, top, right, bottom


@contextmanager
def opened(path: FilePath) -> Iterator[Image.Image]:
    """An image whose pixels are read on demand. Damage that shows inside the block names the file."""
    try:
        # Given a name, Pillow maps an uncompressed TIFF into memory, and garbles one that is turned.
        with open(path, "rb") as file, Image.open(file) as image:
            yield image
    except UnidentifiedImageError as error:
        raise MilrunError(f"{path} is not an image in a format that can be read.") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise MilrunError(f"The image {path} cannot be read: {error}") from error


def is_deep(image: Image.Image) -> bool:
    """Whether the image has grey levels of 16 or 32 bits."""
    return image.mode.startswith(("I", "F"))


def read_picture(path: FilePath) -> Image.Image:
    """The upright image, in its file's own mode."""
    with opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        image.load()
        return image


def read_colour(path: FilePath) -> Image.Image:
    """The upright image in RGB, on white."""
    image = read_picture(path)
    if is_deep(image):  # Converting would clip at 255.
        levels = np.nan_to_num(np.asarray(image, dtype=float))
        levels = 255 * (levels - levels.min()) / (np.ptp(levels) or 1)
        return Image.fromarray(levels.round().astype(np.uint8)).convert("RGB")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    return image.convert("RGB")


def upright_size(path: FilePath) -> tuple[int, int]:
    with opened(path) as image:
        # Pillow reports a TIFF's size already turned.
        is_turned = (
            image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        )
        return (image.height, image.width) if is_turned else image.size


def tile_boxes(path: FilePath, tile: int | None) -> list[Box]:
    """Square tiles, row by row. The last row and column move inwards, so that every tile is whole.

    With `tile` None, the one box is the whole image.
    """
    width, height = upright_size(path)
    if tile is None:
        return [(0, 0, width, height)]
    lefts, tops = ([*range(0, side - tile, tile), max(side - tile, 0)] for side in (width, height))
    if (count := len(lefts) * len(tops)) > MAX_TILES:
        raise MilrunError(
            f"{path} would give {count:,} tiles, and the limit is {MAX_TILES:,}. Use larger tiles."
        )
    return [(left, top, min(left + tile, width), min(top + tile, height)) for top in tops for left in lefts]
