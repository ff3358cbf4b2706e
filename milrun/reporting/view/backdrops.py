"""The picture under a bag's heat map, and where its patches lie in it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from milrun.data.features.slides import Slide, find_slides
from milrun.data.progress import progress_bar
from milrun.errors import MilrunError
from milrun.reporting.view.predictions import Predictions, texts_of


@dataclass(frozen=True)
class Backdrop:
    """`size` and `boxes` (each patch's left, top, right and bottom) are in the picture's own pixels.

    `pages` has each patch's own picture, if they are not all from the same.
    """

    path: str
    size: tuple[int, int]
    boxes: np.ndarray
    pages: list[str] | None

    def path_of(self, patch: int) -> str:
        return self.pages[patch] if self.pages else self.path


def backdrops_of(
    predictions: Predictions, slides: Path | None = None, patch_size: int | None = None
) -> dict[str, Backdrop | str]:
    """By bag id: the slides in a folder, or else the images that were cut into tiles.

    A slide that was asked for must fit its patches. An image that cannot be read leaves its path instead.
    """
    origin, instances = predictions.origin, predictions.instances
    if patch_size and slides is None:
        raise MilrunError("--patch-size says where patches lie on --slides, which is not given.")
    if slides is not None and not predictions.has("x"):
        raise MilrunError("--slides needs the patches' positions, and the predicted data has none.")
    if instances is None or not predictions.has("x") or not (slides or predictions.has("image")):
        return {}
    bag_ids = texts_of(predictions.bags, "bag_id")
    if slides is None:
        paths = texts_of(instances.take(predictions.starts[:-1]), "image")
    else:
        found = find_slides(slides, bag_ids)
        paths = [str(found[bag_id]) for bag_id in bag_ids]
    unit = origin.position_unit or ("pixel" if patch_size else None)
    if patch_size and unit != "pixel":
        raise MilrunError(f"--patch-size is for positions in pixels, but these are in {unit}s.")
    positions = np.column_stack([instances["x"], instances["y"]])
    backdrops: dict[str, Backdrop | str] = {}
    with progress_bar("Opening the pictures") as report:
        for bag, (bag_id, path) in enumerate(zip(bag_ids, paths, strict=True)):
            side = patch_size or origin.patch_sizes.get(bag_id) or origin.options.get("tile")
            rows = predictions.rows_of(bag)
            has_pages = slides is None and len(instances["image"][rows].unique()) > 1
            pages = texts_of(instances[rows], "image") if has_pages else None
            try:
                with Slide(path) as slide:
                    boxes = slide.boxes(positions[rows], side, unit)
                    backdrops[bag_id] = Backdrop(path, slide.size, boxes.astype(np.int32), pages)
            except MilrunError:
                if slides is not None:
                    raise
                backdrops[bag_id] = path
            report(bag + 1, len(paths))
    return backdrops
