"""Bags of images, or of the tiles of an image or a slide."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from milrun.data.disk_bags import is_large, loaded, on_disk
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column, position_ids
from milrun.data.readers.assembly.instances import Instances, KeptBags, from_bags
from milrun.data.readers.request import Request

if TYPE_CHECKING:
    from milrun.data.features.images import Cuts, ImageFeatures


def read_image_bags(bags: list[list[Path]], ids: Column, request: Request) -> Instances:
    """With the option `tile`, each of `bags` is a single image."""
    if request.insists("image_column"):
        option = remedy("image_column", request.options.image_column)
        raise request.error(f"with {option}, give the table as the data. Its images are found beside it.")
    extractor = image_extractor([path for paths in bags for path in paths], request, request.use("tile"))
    request.details["Layout"] = "an image per bag" if extractor.tile else "a folder of images per bag"
    cuts = [[each for path in paths for each in extractor.cut(path)] for paths in bags]
    all_cuts = [each for of_bag in cuts for each in of_bag]
    described = iter(extractor.describe(all_cuts))
    matrices = [
        np.concatenate([next(described) for _ in of_bag]) if len(of_bag) > 1 else next(described)
        for of_bag in cuts
    ]
    keep = on_disk(matrices) and is_large(matrices)
    instances = from_bags(matrices if keep else loaded(matrices), ids, request, keep=keep)
    instances.extractor, instances.feature_names = extractor, extractor.feature_names()
    instances.image_paths = addresses(all_cuts)
    if isinstance(instances.features, KeptBags):
        instances.features.are_finite = True  # or else their first use says where
        request.note("Storage", "in the cache, read one bag at a time")
    else:
        title = "the tiles' positions" if extractor.tile else "the images' file names"
        instances.columns["instance"] = Column.of(title, _names(all_cuts, bool(extractor.tile)))
    if extractor.tile:
        instances.positions = np.concatenate([each.boxes[:, :2] for each in all_cuts])
        sides = [(of_bag[0].boxes[0, 2:] - of_bag[0].boxes[0, :2]).max() for of_bag in cuts]
        instances.position_unit, instances.patch_sizes = "pixel", dict(zip(ids.texts, sides, strict=True))
    return instances


def image_extractor(files: list[Path], request: Request, tile: int | None) -> "ImageFeatures":
    """The one that the training images had, or else a new one for these files."""
    from milrun.data.features.images import ImageFeatures
    from milrun.data.features.slide_tiles import SlideScale

    embed, mpp, scanned_mpp = request.use("embed"), request.options.mpp, request.options.scanned_mpp
    if not isinstance(extractor := request.extractor, ImageFeatures):
        extractor = ImageFeatures.fit(files, embed, tile, mpp, scanned_mpp)
    elif extractor.scale and mpp not in (None, extractor.scale.mpp) and extractor.scale.mpp:
        raise request.error(f"the model was trained on {extractor}. Leave {remedy('mpp', mpp)} out.")
    elif extractor.scale or (tile and mpp):
        scale = SlideScale(mpp or (extractor.scale.mpp if extractor.scale else None), scanned_mpp)
        extractor = replace(extractor, tile=tile, scale=scale)
    else:
        extractor = replace(extractor, tile=tile)
    if extractor.scale:
        request.used.update(("mpp", "scanned_mpp"))
    request.details["Features"] = str(extractor)
    return extractor


def addresses(all_cuts: "list[Cuts]") -> np.ndarray:
    """Each instance's picture. The tiles of one share a single string."""
    distinct = np.array([str(Path(cuts.address).absolute()) for cuts in all_cuts], dtype=object)
    return np.repeat(distinct, [len(cuts.boxes) for cuts in all_cuts])


def page_mark(cuts: "Cuts") -> str:
    return cuts.address.removeprefix(str(cuts.file))


def _names(all_cuts: "list[Cuts]", are_tiles: bool) -> list[str]:
    if not are_tiles:
        return [Path(cuts.address).name for cuts in all_cuts]
    return [name + page_mark(cuts) for cuts in all_cuts for name in position_ids(cuts.boxes[:, :2])]
