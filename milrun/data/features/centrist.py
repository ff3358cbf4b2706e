"""CENTRIST, a histogram of local brightness orders, and its spatial pyramid sPACT.

Wu and Rehg. CENTRIST: a visual descriptor for scene categorization. IEEE TPAMI 33(8), 2011.
"""

from os import PathLike

import numpy as np
from PIL import Image

from milrun.data.features.featurisers import Featuriser
from milrun.data.features.pictures import is_deep, read_picture
from milrun.errors import MilrunError

N_BINS = 254
N_BLOCKS = 31
N_COMPONENTS = 40
PYRAMID_SIDE = 256
_BLOCK_SIDE = PYRAMID_SIDE // 4
_NEIGHBOURS = [(row, column) for row in range(3) for column in range(3) if (row, column) != (1, 1)]


def read_grey(path: str | PathLike[str]) -> np.ndarray:
    """The upright grey levels of an image file."""
    return grey_levels(read_picture(path))


def grey_levels(picture: Image.Image) -> np.ndarray:
    """Images of 16 or 32 bits keep their depth."""
    if min(picture.size) < 3:
        raise MilrunError("CENTRIST needs at least 3 x 3 pixels.")
    return np.asarray(picture if is_deep(picture) else picture.convert("L"))


def census_transform(grey: np.ndarray) -> np.ndarray:
    """A code per interior pixel, with a 1 for each neighbour that is no brighter. Top left is the top bit."""
    centre = grey[1:-1, 1:-1]
    height, width = centre.shape
    codes = np.zeros(centre.shape, dtype=np.uint8)
    for row, column in _NEIGHBOURS:
        codes += codes
        codes += centre >= grey[row : row + height, column : column + width]
    return codes


def count_codes(codes: np.ndarray) -> np.ndarray:
    """How often each of the codes 1 to 254 occurs."""
    return np.bincount(codes.ravel(), minlength=256)[1:-1]


def normalise(counts: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """Histograms along the last axis, with zero mean and unit length. A level one becomes zeros."""
    values: np.ndarray = counts.astype(dtype)
    values -= values.mean(axis=-1, keepdims=True)
    lengths = np.sqrt(np.einsum("...i,...i->...", values, values))[..., None]
    values /= np.where(lengths > 0, lengths, 1)
    return values


def describe(grey: np.ndarray) -> np.ndarray:
    """The 254 CENTRIST values of grey levels of any size."""
    return normalise(count_codes(census_transform(grey)))


def pyramid_blocks(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Code counts (31, 254) and grey mean and deviation over 255 (31, 2) of an 8-bit, 256 x 256 image.

    The blocks all have one size. Each level is a grid followed by a grid shifted by half a block:
    16 + 9 blocks of the image, 4 + 1 of the image at half size, and the whole at quarter size.
    """
    counts, blocks = [], []
    for shrink in (1, 2, 4):
        level = np.asarray(Image.fromarray(grey).reduce(shrink))
        codes = census_transform(level)
        for shift in (0, _BLOCK_SIDE // 2):
            corners = range(shift, len(level) - _BLOCK_SIDE + 1, _BLOCK_SIDE)
            for top in corners:
                for left in corners:
                    bottom, right = top + _BLOCK_SIDE, left + _BLOCK_SIDE
                    counts.append(count_codes(codes[top : bottom - 2, left : right - 2]))
                    blocks.append(level[top:bottom, left:right].ravel())
    # Sums of integers are exact, so every machine gets the same bits.
    pixels = np.array(blocks, dtype=np.int32)
    mean = pixels.sum(axis=1) / _BLOCK_SIDE**2
    variance = np.einsum("ij,ij->i", pixels, pixels) / _BLOCK_SIDE**2 - mean**2
    return np.array(counts, dtype=np.uint16), np.column_stack([mean, np.sqrt(variance)]) / 255


def principal_axes(histograms: np.ndarray, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean (254,) and leading axes (254, 40) of all blocks of `histograms[images]`."""
    scatter, total = np.zeros((N_BINS, N_BINS)), np.zeros(N_BINS)
    # Short runs stay in the processor's cache, and keep single-precision sums accurate.
    for start in range(0, len(images), 64):
        blocks = histograms[images[start : start + 64]].reshape(-1, N_BINS)
        scatter += blocks.T @ blocks
        total += np.ones(len(blocks), dtype=blocks.dtype) @ blocks
    n_blocks = len(images) * N_BLOCKS
    mean = total / n_blocks
    axes = np.linalg.eigh(scatter / n_blocks - np.outer(mean, mean))[1][:, ::-1][:, :N_COMPONENTS]
    largest = axes[np.abs(axes).argmax(axis=0), np.arange(N_COMPONENTS)]
    return mean, axes * np.sign(largest)


def project_blocks(histograms: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """sPACT: the (n_images, 31, 40) principal components of (n_images, 31, 254) histograms."""
    components = histograms.reshape(-1, N_BINS) @ axes.astype(histograms.dtype)
    components -= (mean @ axes).astype(histograms.dtype)
    return components.reshape(len(histograms), N_BLOCKS, N_COMPONENTS)


FEATURISER = Featuriser("CENTRIST", lambda picture: describe(grey_levels(picture)), wants_rgb=False)
