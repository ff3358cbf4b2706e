"""Features of images or of their tiles: by one of milrun's featurisers, or by a pretrained model."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np

from milrun.data.features.embedding import Pretrained
from milrun.data.features.featurisers import FEATURISERS, featuriser
from milrun.data.features.networks import image_encoder
from milrun.data.features.pictures import Box, FilePath, read_colour, read_picture, tile_boxes, upright_size
from milrun.errors import MilrunError, choices_hint
from milrun.numerics.state import State

LARGEST_SMALL_SIDE = 64


@dataclass
class ImageFeatures(State):
    """How images become instances: whole or as tiles `tile` pixels wide, by `pretrained` or `featuriser`."""

    pretrained: Pretrained | None = None
    tile: int | None = None
    featuriser: str = "centrist"

    @classmethod
    def fit(cls, paths: Sequence[FilePath], embed: str | None = None, tile: int | None = None) -> Self:
        """The settings that suit these images. A pretrained model is downloaded if need be."""
        if embed is None:
            are_small = not tile and np.median([max(upright_size(p)) for p in paths]) <= LARGEST_SMALL_SIDE
            embed = "rings" if are_small else "centrist"
        if embed.lower() in FEATURISERS:
            return cls(tile=tile, featuriser=embed.lower())
        if embed.lower() == "tfidf":
            raise MilrunError(
                f"tfidf describes text. For images, give a pretrained model or one of milrun's featurisers. "
                f"{choices_hint(embed, FEATURISERS)}"
            )
        return cls(Pretrained.find(embed), tile)

    def __str__(self) -> str:
        parts = "images" if self.tile is None else f"tiles of {self.tile} pixels"
        return f"{parts}, described by {self.pretrained or featuriser(self.featuriser).title}"

    @property
    def feature_names(self) -> list[str] | None:
        return None if self.pretrained else featuriser(self.featuriser).names

    def located(self, embed: str | None = None) -> Self:
        """With its pretrained model as found on this machine, or where the user's `embed` says."""
        if self.pretrained is not None:
            return replace(self, pretrained=self.pretrained.located(embed))
        if embed and embed.lower() != self.featuriser:
            raise MilrunError(f"The model was trained on {self}, so embed cannot be {embed}.")
        return self

    def transform(self, paths: Sequence[FilePath]) -> np.ndarray:
        """A row for each image or, with `tile`, for each of its `tile_boxes`."""
        boxes = [tile_boxes(path, self.tile) for path in paths]
        if self.pretrained is None:
            return np.concatenate([self._described(*image) for image in zip(paths, boxes, strict=True)])
        read: Any = lru_cache(maxsize=1)(read_colour)  # An image is decoded once for all its tiles.

        def crop(path: FilePath, box: Box) -> Any:
            return read(path).crop(box)

        keys = []
        loaders: dict[bytes, Callable[[], Any]] = {}
        for path, of_image in zip(paths, boxes, strict=True):
            with open(path, "rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
            for box in of_image:
                keys.append(content + np.array(box, "<u4").tobytes())
                loaders[keys[-1]] = partial(crop, path, box)
        return self.pretrained.vectors(keys, loaders, image_encoder, "images")

    def _described(self, path: FilePath, boxes: list[Box]) -> np.ndarray:
        chosen = featuriser(self.featuriser)
        picture = read_colour(path) if chosen.wants_rgb else read_picture(path)
        try:
            return np.array([chosen.describe(picture.crop(box)) for box in boxes])
        except MilrunError as error:
            raise MilrunError(f"The image {path} cannot be described: {error}") from None
