"""Opening image files the right way up, page by page, and cutting them into tiles."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from milrun.errors import MilrunError

MAX_TILES = 100_000
_QUARTER_TURNS = (5, 6, 7, 8)  # values of the Exif orientation
_ADDRESS = re.compile(r"(?P<file>.+)#(?P<page>[1-9][0-9]*)", re.DOTALL)
_NEW_SUBFILE_TYPE, _REDUCED_OR_MASK = 254, 0b101
_CHANNELS = re.compile(r'(?:^channels=|SizeC=")(\d+)', re.MULTILINE)  # as ImageJ and OME state them

FilePath = str | os.PathLike[str]
Box = tuple[int, int, int, int]  # left, top, right, bottom
Levels = tuple[float, float]  # the grey levels that are black and white


class TooLargeToDecode(MilrunError):
    """An image has more pixels than Pillow will decode at once."""


@dataclass(frozen=True)
class Page:
    """One picture of a file. `address` is the file's path, followed by `#2` for its second page."""

    address: str
    number: int
    size: tuple[int, int]
    is_deep: bool


@contextmanager
def opened(address: FilePath) -> Iterator[Image.Image]:
    """A file, or a page of it, whose pixels are read on demand. Damage that shows in the block is named."""
    parts = None if os.path.exists(address) else _ADDRESS.fullmatch(str(address))
    try:
        # Given a name, Pillow maps an uncompressed TIFF into memory, and garbles one that is turned.
        with (
            open(parts["file"] if parts else address, "rb") as file,
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(file) as image,
        ):
            if parts:
                image.seek(int(parts["page"]) - 1)
            yield image
    except MilrunError:
        raise
    except UnidentifiedImageError as error:
        raise MilrunError(f"{address} is not an image in a format that can be read.") from error
    except Image.DecompressionBombError as error:
        raise TooLargeToDecode(f"The image {address} is too large to read whole. Use --tile 256.") from error
    except (OSError, ValueError, TypeError, SyntaxError, EOFError) as error:
        raise MilrunError(f"The image {address} cannot be read: {error}") from error


def pages(path: FilePath, *, every: bool = True) -> list[Page]:
    """The pages of a TIFF or the frames of an animation, without previews; or else just the first."""
    with opened(path) as image:
        # A camera's further frames are previews and depth maps.
        count = getattr(image, "n_frames", 1) if every and image.format != "MPO" else 1
        if count > 1:
            _refuse_channels_as_pages(image, path)
        found = []
        for index in range(count):
            image.seek(index)
            if not (index and _is_preview(image)):
                address = f"{path}#{index + 1}" if index else str(path)
                found.append(Page(address, index + 1, _upright_size(image), is_deep(image)))
        return found


def _is_preview(image: Image.Image) -> bool:
    return bool(getattr(image, "tag_v2", {}).get(_NEW_SUBFILE_TYPE, 0) & _REDUCED_OR_MASK)


def _refuse_channels_as_pages(image: Image.Image, path: FilePath) -> None:
    stated = _CHANNELS.search(str(getattr(image, "tag_v2", {}).get(TiffImagePlugin.IMAGEDESCRIPTION, "")))
    if stated and int(stated[1]) > len(image.getbands()):
        raise MilrunError(
            f"The pages of {path} are {stated[1]} channels of one picture, and not pictures of their own. "
            "Save it in RGB, or save the one channel that matters."
        )


def _upright_size(image: Image.Image) -> tuple[int, int]:
    # Pillow reports a TIFF's size already turned.
    is_turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
    return (image.height, image.width) if is_turned else image.size


def is_deep(image: Image.Image) -> bool:
    """Whether the image has grey levels of 16 or 32 bits."""
    return image.mode.startswith(("I", "F"))


def read_picture(address: FilePath) -> Image.Image:
    """The upright image, in its file's own mode."""
    with opened(address) as image:
        ImageOps.exif_transpose(image, in_place=True)
        image.load()
        return image


def read_colour(address: FilePath, levels: Levels | None = None) -> Image.Image:
    """The upright image in RGB, on white."""
    return in_colour(read_picture(address), levels)


def in_colour(image: Image.Image, levels: Levels | None = None) -> Image.Image:
    """A deep image runs from black to white between `levels`, by default its own `level_range`."""
    if is_deep(image):  # Converting would clip at 255.
        black, white = levels or level_range([image])
        grey = 255 * (np.nan_to_num(np.asarray(image, dtype=float)).clip(black, white) - black)
        return Image.fromarray((grey / (white - black or 1)).round().astype(np.uint8)).convert("RGB")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def level_range(images: Iterable[Image.Image]) -> Levels:
    """One black and one white for deep images, so that a brighter image stays brighter.

    Only levels that fill 2 x 2 pixels count, which hot and dead pixels do not. The ends move outwards to
    round binary numbers, so they follow the camera's range more than any one image.
    """
    darkest, brightest = np.inf, -np.inf
    for image in images:
        grey = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
        corners = [grey[:-1, :-1], grey[1:, :-1], grey[:-1, 1:], grey[1:, 1:]]
        corners = corners if min(grey.shape) > 1 else [grey]
        ends = float(np.max(corners, axis=0).min()), float(np.min(corners, axis=0).max())
        darkest, brightest = min(darkest, *ends), max(brightest, *ends)
    step = 2 ** np.ceil(np.log2(brightest - darkest or abs(brightest) or 1)) / 2
    return float(np.floor(darkest / step) * step), float((np.floor(brightest / step) + 1) * step)


def tile_corners(size: tuple[int, int], side: int) -> tuple[np.ndarray, np.ndarray]:
    """The left and the top edges of square tiles. The last move inwards, so that every tile is whole."""
    lefts, tops = (np.array([*range(0, length - side, side), max(length - side, 0)]) for length in size)
    return lefts, tops


def tile_boxes(page: Page, tile: int | None) -> list[Box]:
    """The tiles, row by row. With `tile` None, the one box is the whole image."""
    width, height = page.size
    if tile is None:
        return [(0, 0, width, height)]
    lefts, tops = (edges.tolist() for edges in tile_corners(page.size, tile))
    check_tile_count(len(lefts) * len(tops), page.address)
    return [(left, top, min(left + tile, width), min(top + tile, height)) for top in tops for left in lefts]


def check_tile_count(count: int, path: FilePath, limit: int = MAX_TILES) -> None:
    if count > limit:
        raise MilrunError(f"{path} would give {count:,} tiles, and the limit is {limit:,}. Use larger tiles.")
