"""Bags of images, or of the tiles of an image."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column, position_ids
from milrun.data.readers.assembly.instances import Instances, from_bags
from milrun.data.readers.request import Request

IMAGE_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def read_image_bags(bags: list[list[Path]], ids: Column, request: Request) -> Instances:
    """With the option `tile`, each of `bags` is a single image."""
    from milrun.data.features.pictures import tile_boxes

    if request.insists("image_column"):
        option = remedy("image_column", request.options.image_column)
        raise request.error(f"with {option}, give the table as the data. Its images are found beside it.")
    files = [path for paths in bags for path in paths]
    extractor = image_extractor(files, request, request.use("tile"))
    request.details["Layout"] = "an image per bag" if extractor.tile else "a folder of images per bag"
    boxes = [tile_boxes(path, extractor.tile) for path in files]
    counts = [len(of_image) for of_image in boxes]
    ends = np.cumsum(counts)[np.cumsum([len(paths) for paths in bags]) - 1]
    instances = from_bags(np.split(extractor.transform(files), ends[:-1]), ids, request)
    if extractor.tile:
        instances.positions = np.concatenate(boxes)[:, :2]
        names = Column.of("the tiles' positions", position_ids(instances.positions))
    else:
        names = Column.of("the images' file names", [path.name for path in files])
    instances.columns["instance"], instances.extractor = names, extractor
    instances.feature_names = extractor.feature_names
    instances.image_paths = np.repeat([str(path.absolute()) for path in files], counts)
    return instances


def image_extractor(files: list[Path], request: Request, tile: int | None) -> Any:
    """The one that the training images had, or else a new one for these files."""
    from milrun.data.features.images import ImageFeatures

    embed = request.use("embed")
    if isinstance(request.extractor, ImageFeatures):
        extractor = replace(request.extractor, tile=tile)
    else:
        extractor = ImageFeatures.fit(files, embed, tile)
    request.details["Features"] = str(extractor)
    return extractor
