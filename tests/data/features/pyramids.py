"""Slides made up for tests: glass, with pink tissue and a dark blue mark at known places."""

import zlib
from importlib.util import find_spec

import numpy as np

from tests.conftest import needs

PINK, BLUE, GLASS = (225, 140, 190), (30, 30, 140), (242, 241, 243)
_TILE = 512


def needs_slides():
    needs(all(map(find_spec, ["openslide", "pyvips", "tifffile"])), "needs the extra `slides`")


def save_pyramid(path, size, tissue, mark=None, mpp=0.25, shrinks=(1, 4, 16, 64)):
    """`tissue` and `mark` are boxes. Blank tiles share their bytes, so billions of pixels take no time."""
    import tifffile

    painted = [(box, colour) for box, colour in ((tissue, PINK), (mark, BLUE)) if box]
    glass = np.full((_TILE, _TILE, 3), GLASS, np.uint8)
    blank = zlib.compress(glass.tobytes())

    def tiles(shrink):
        for top in range(0, size[1] // shrink, _TILE):
            for left in range(0, size[0] // shrink, _TILE):
                pixels = None
                for box, colour in painted:
                    x0, y0, x1, y1 = (np.array(box) // shrink - [left, top, left, top]).clip(0, _TILE)
                    if x1 > x0 and y1 > y0:
                        pixels = glass.copy() if pixels is None else pixels
                        pixels[y0:y1, x0:x1] = colour
                yield blank if pixels is None else zlib.compress(pixels.tobytes(), 1)

    path.parent.mkdir(parents=True, exist_ok=True)
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for shrink in shrinks:
            scale = {"resolution": (1e4 / mpp / shrink,) * 2, "resolutionunit": "centimeter"} if mpp else {}
            file.write(
                tiles(shrink),
                shape=(size[1] // shrink, size[0] // shrink, 3),
                dtype=np.uint8,
                tile=(_TILE, _TILE),
                compression="zlib",
                photometric="rgb",
                subfiletype=int(shrink > 1),
                metadata=None,
                **scale,
            )
    return path
