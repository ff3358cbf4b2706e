"""Features of images or of their tiles: by one of milrun's featurisers, or by a pretrained model."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from PIL import Image

from milrun.data.features import pictures
from milrun.data.features.embedding import Pretrained
from milrun.data.features.featurisers import FEATURISERS, featuriser
from milrun.data.features.image_networks import image_encoder
from milrun.data.features.pictures import FilePath, Levels
from milrun.data.features.slide_tiles import SlideScale, tile_features
from milrun.data.features.slides import is_slide
from milrun.data.image_suffixes import SLIDE_SUFFIXES
from milrun.data.read_options import remedy
from milrun.errors import MilrunError, choices_hint
from milrun.numerics.state import State

LARGEST_SMALL_SIDE = 64


@dataclass
class Cuts:
    """The instances of one page of a file: its tiles, or itself. A box is left, top, right, bottom."""

    file: FilePath
    address: str
    page: int
    boxes: np.ndarray
    by_regions: bool = False


@dataclass
class ImageFeatures(State):
    """How images become instances.

    Attributes
    ----------
    pretrained : the model that describes them, or None for `featuriser`
    tile : the side of a tile in pixels, or None for whole images
    featuriser : a name in `FEATURISERS`
    scale : how slides are cut, or None for ordinary images
    side : the usual side of an instance, near which `pretrained` runs; None for its own size
    levels : black and white in images of 16 or 32 bits, if there were any
    stretches_each : whether such an image instead runs from its own darkest pixel to its brightest
    every_page : whether the pages of a file after the first are instances too
    """

    takes: ClassVar[str] = "images"

    pretrained: Pretrained | None = None
    tile: int | None = None
    featuriser: str = "centrist"
    scale: SlideScale | None = None
    side: int | None = None
    levels: Levels | None = None
    stretches_each: bool = False
    every_page: bool = True

    @classmethod
    def fit(
        cls,
        paths: Sequence[FilePath],
        embed: str | None = None,
        tile: int | None = None,
        mpp: float | None = None,
        scanned_mpp: float | None = None,
    ) -> Self:
        """The settings that suit these images. A pretrained model is downloaded if need be."""
        if tile and (mpp or any(map(is_slide, paths))):
            scale = SlideScale.fit(paths, mpp, scanned_mpp)
            return cls(tile=tile, side=tile, scale=scale)._described_by(embed or "colour-centrist")
        pages = [page for path in paths for page in cls()._pages(path)]
        side = tile or int(np.median([max(page.size) for page in pages]))
        default = "rings" if side <= LARGEST_SMALL_SIDE and not tile else "centrist"
        extractor = cls(tile=tile, side=side)._described_by(embed or default)
        if extractor._wants_rgb and (deep := [page.address for page in pages if page.is_deep]):
            extractor.levels = pictures.level_range(map(pictures.read_picture, deep))
        return extractor

    def _described_by(self, embed: str) -> Self:
        if embed.lower() in FEATURISERS:
            return replace(self, featuriser=embed.lower())
        if embed.lower() == "tfidf":
            raise MilrunError(
                "tfidf describes text. For images, give a pretrained model or one of milrun's featurisers. "
                f"{choices_hint(embed, FEATURISERS)}"
            )
        return replace(self, pretrained=Pretrained.find(embed))

    def __str__(self) -> str:
        parts = "images" if self.tile is None else f"tiles of {self.tile} pixels"
        scale = f" at {self.scale}, without the blank ones" if self.scale else ""
        levels = " with grey levels from {:g} to {:g}".format(*self.levels) if self.levels else ""
        return f"{parts}{scale}{levels}, described by {self.pretrained or featuriser(self.featuriser).title}"

    def feature_names(self, before: list[str] | None = None) -> list[str] | None:
        return None if self.pretrained else featuriser(self.featuriser).names

    @property
    def _wants_rgb(self) -> bool:
        return self.pretrained is not None or featuriser(self.featuriser).wants_rgb

    def located(self, embed: str | None = None) -> Self:
        """With its pretrained model as found on this machine, or where the user's `embed` says."""
        if self.pretrained is not None:
            return replace(self, pretrained=self.pretrained.located(embed))
        if embed and embed.lower() != self.featuriser:
            raise MilrunError(f"The model was trained on {self}, so embed cannot be {embed}.")
        return self

    def transform(self, paths: Sequence[FilePath]) -> np.ndarray:
        """A row for each image, page or tile."""
        return np.concatenate(self.describe([cuts for path in paths for cuts in self.cut(path)]), dtype=float)

    def cut(self, path: FilePath) -> list[Cuts]:
        if self.tile and self.scale:
            if not is_slide(path) and any(page.number > 1 or page.is_deep for page in self._pages(path)):
                raise MilrunError(f"To be cut like a slide, {path} must have 8 bits a channel and one page.")
            return [Cuts(path, str(path), 1, self.scale.tiles(path, self.tile), by_regions=True)]
        try:
            pages = self._pages(path)
        except pictures.TooLargeToDecode:
            if not self.tile:
                raise
            boxes = SlideScale(tissue_only=False).tiles(path, self.tile)
            return [Cuts(path, str(path), 1, boxes, by_regions=True)]
        return [
            Cuts(path, page.address, page.number, np.array(pictures.tile_boxes(page, self.tile)))
            for page in pages
        ]

    def _pages(self, path: FilePath) -> list[pictures.Page]:
        if Path(path).suffix.lower() in SLIDE_SUFFIXES:
            advice = (
                f"Give the scale of the model's training images, with {remedy('mpp', 'NUMBER')}"
                if self.tile
                else f"Cut it into tiles, as with {remedy('tile', 256)}"
            )
            raise MilrunError(f"{path} is a slide. {advice}.")
        return pictures.pages(path, every=self.every_page)

    def describe(self, all_cuts: Sequence[Cuts]) -> list[Any]:
        """A matrix for each, with a row for each box. Those of slides stay on disk."""
        whole = iter(self._of_images([cuts for cuts in all_cuts if not cuts.by_regions]))
        matrices: list[Any] = []
        with self._describer() as describe:
            for number, cuts in enumerate(all_cuts, 1):
                if not cuts.by_regions:
                    matrices.append(next(whole))
                    continue
                assert self.tile
                describer = f"{self.pretrained.checksum} {self.side}" if self.pretrained else self.featuriser
                title = f"Slide {number} of {len(all_cuts)}, {Path(cuts.file).name}"
                matrices.append(tile_features(cuts.file, cuts.boxes, self.tile, describe, describer, title))
        return matrices

    @contextmanager
    def _describer(self) -> Iterator[Callable[[Iterable[Image.Image]], np.ndarray]]:
        if self.pretrained is None:
            yield self._featurised
        else:
            with self.pretrained.encoder(partial(image_encoder, side=self.side), "images") as encode:
                yield encode

    def _featurised(self, instances: Iterable[Image.Image]) -> np.ndarray:
        return np.array(list(map(featuriser(self.featuriser).describe, instances)))

    def _of_images(self, all_cuts: list[Cuts]) -> list[np.ndarray]:
        if self.pretrained is None or not all_cuts:
            return list(map(self._of_image, all_cuts))
        read: Any = lru_cache(maxsize=1)(self._read)  # An image is decoded once for all its tiles.

        def crop(address: str, box: list[int]) -> Image.Image:
            return read(address).crop(box)

        keys = []
        loaders: dict[bytes, Callable[[], Any]] = {}
        content = lru_cache(maxsize=1)(_content_hash)
        for cuts in all_cuts:
            for box in cuts.boxes.tolist():
                keys.append(content(str(cuts.file)) + np.array([cuts.page, *box], "<u4").tobytes())
                loaders[keys[-1]] = partial(crop, cuts.address, box)
        settings = repr((self.side, self.levels, self.stretches_each))
        open_encoder = partial(image_encoder, side=self.side)
        rows = self.pretrained.vectors(keys, loaders, open_encoder, "images", settings)
        return np.split(rows, np.cumsum([len(cuts.boxes) for cuts in all_cuts])[:-1])

    def _of_image(self, cuts: Cuts) -> np.ndarray:
        picture = self._read(cuts.address)
        try:
            return self._featurised(map(picture.crop, cuts.boxes.tolist()))
        except MilrunError as error:
            raise MilrunError(f"The image {cuts.address} cannot be described: {error}") from None

    def _read(self, address: str) -> Image.Image:
        picture, levels = pictures.read_picture(address), self.levels
        if not self._wants_rgb:
            return picture
        if pictures.is_deep(picture) and self.stretches_each:
            grey = np.nan_to_num(np.asarray(picture, dtype=float))
            levels = grey.min(), grey.max()
        elif pictures.is_deep(picture) and levels is None:
            raise MilrunError(
                f"{address} has 16 or 32 bits a pixel and the training images had 8, so it is not known "
                "which of its levels is white. Save it as they were saved."
            )
        return pictures.in_colour(picture, levels)


def _content_hash(path: FilePath) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
