"""The section that shows the top-ranked instances of a few test bags, for data made of images."""

import io
import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from milrun.data.bagset import BagSet
from milrun.data.catalogue.loading import is_on_this_machine
from milrun.errors import MilrunError
from milrun.experiment.results.folder import FoldRecord
from milrun.experiment.results.run_file import ProblemInfo
from milrun.reporting.page.blocks import Block, Folded, Gallery, Section, Text, Thumbnail, data_uri
from milrun.reporting.page.without_records import lacking_records
from milrun.reporting.remarks import without_paths
from milrun.reporting.study import Problem, Study, problem_title

MOST_PROBLEMS = 8
BAGS_SHOWN = 2
INSTANCES_SHOWN = 6
THUMBNAIL_PIXELS = 96
_LARGEST_PIXEL_SIDE = 32


def _pixel_side(n_features: int | None) -> int:
    """The side of a small square picture with this many pixels, or 0."""
    side = math.isqrt(n_features or 0)
    return side if side * side == n_features and 2 < side <= _LARGEST_PIXEL_SIDE else 0


def _holds_pixels(data: BagSet) -> bool:
    names = data.feature_names
    return bool(names and _pixel_side(len(names)) and all(name.startswith("pixel") for name in names))


def _reload(entry: ProblemInfo) -> BagSet:
    if entry.name and not is_on_this_machine(entry.name):
        raise MilrunError("The data is not on this machine, and a report downloads nothing.")
    data = entry.source().load()
    if data.digest() != entry.digest:
        raise MilrunError("The data at hand is not what the run was given.")
    return data


def _picture(data: BagSet, bag: int, instance: int) -> str:
    content = io.BytesIO()
    if data.image_paths is not None:
        with Image.open(Path(data.image_paths[bag][instance])) as image:
            upright = ImageOps.exif_transpose(image).convert("RGB")
        whole = ImageOps.pad(upright, (THUMBNAIL_PIXELS, THUMBNAIL_PIXELS), color="white")
        whole.info.clear()  # or the file's comment would be passed on
        whole.save(content, "JPEG", quality=75)
        return data_uri(content.getvalue(), "image/jpeg")
    side = _pixel_side(data.n_features)
    pixels = np.nan_to_num(np.asarray(data.bags[bag][instance], dtype=float)).reshape(side, side)
    grey = Image.fromarray((255 * (pixels.max() - pixels) / (np.ptp(pixels) or 1)).astype(np.uint8))
    grey.resize((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS), Image.Resampling.NEAREST).save(content, "PNG")
    return data_uri(content.getvalue(), "image/png")


def _strips(data: BagSet, record: FoldRecord, title: str) -> list[tuple[str, list[Thumbnail]]]:
    """The fold's first positive bags, whatever the method made of them, so that none is hand-picked."""
    if record.instance_scores is None or data.y is None:
        return []
    by_bag = np.split(record.instance_scores, np.cumsum(record.bag_sizes)[:-1])
    positive = data.positive_label
    shown = [place for place, bag in enumerate(record.test) if positive is None or data.y[bag] == positive]
    strips = []
    for place in shown[:BAGS_SHOWN]:
        bag, scores = record.test[place], by_bag[place]
        if scores.ndim > 1:
            scores = (
                scores.max(axis=1) if data.is_multi_label else scores[:, data.target.names.index(data.y[bag])]
            )
        truth = None if data.instance_labels is None or positive is None else data.instance_labels[bag] == 1
        thumbnails = [
            Thumbnail(
                _picture(data, bag, index),
                f"{scores[index]:.3g}",
                None if truth is None else bool(truth[index]),
            )
            for index in np.argsort(-scores, kind="stable")[:INSTANCES_SHOWN]
        ]
        keys = "" if truth is None else f", {int(truth.sum())} key"
        strips.append((f"{title}: bag {data.bag_ids[bag]} ({len(scores)} instances{keys})", thumbnails))
    return strips


def _gallery(study: Study, problem: Problem) -> Block | None:
    """None if the problem turns out not to be made of images."""
    entry = study.measured.problems[problem]
    try:
        data = _reload(entry)
        if data.image_paths is None and not _holds_pixels(data):
            return None
        first_folds = [
            (next(study.results.records(*problem, method), None), title)
            for method, title in study.titles.items()
        ]
        strips = [strip for record, title in first_folds if record for strip in _strips(data, record, title)]
    except (MilrunError, OSError) as error:
        return Text(f"Left out: {without_paths(str(error))}", "left-out") if entry.has_images else None
    return Gallery(strips) if strips else Text("Left out: no method scored these instances.", "left-out")


def gallery_section(study: Study) -> Section | None:
    title = "Top-ranked instances"
    entries = study.measured.problems
    if next(study.results.records(), None) is None:
        of_images = [problem for problem, entry in entries.items() if entry.has_images]
        return Section(title, lacking_records(study, of_images)) if of_images else None
    candidates = [
        problem
        for problem, entry in entries.items()
        if (entry.has_images or _pixel_side(entry.n_features)) and not entry.is_variant
    ]
    galleries = {
        problem: block for problem in candidates[:MOST_PROBLEMS] if (block := _gallery(study, problem))
    }
    if not galleries:
        return None
    lead = (
        "The first positive test bags of the first fold, with their highest-scoring instances from left to "
        "right. Where the truth is known, key instances are framed and marked."
    )
    if len(candidates) > MOST_PROBLEMS:
        lead += f" Only the first {MOST_PROBLEMS} problems are shown."
    folded = [
        Folded(problem_title(problem), [block], place == 0)
        for place, (problem, block) in enumerate(galleries.items())
    ]
    return Section(title, [Text(lead), *folded])
