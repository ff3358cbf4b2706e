"""A table with a row for each image, which names its file, its bag and its label."""

import os
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from milrun.data.describe import abridged
from milrun.data.image_suffixes import IMAGE_SUFFIXES
from milrun.data.read_options import remedy
from milrun.data.readers.assembly.cells import Column, tidy
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.roles import select
from milrun.data.readers.folders.images import addresses, image_extractor
from milrun.data.readers.request import Request, quoted
from milrun.data.readers.tables.any_layout import read_table
from milrun.data.readers.tables.table import Table


def read_image_table(table: Table, folder: Path, request: Request) -> Instances:
    """The images are in `folder` or below it."""
    if request.options.text_column:
        raise request.error(f"use either {remedy('image_column')} or {remedy('text_column')}, not both.")
    found = select("image_column", table.names, len(table.columns), replace(request, hints=frozenset()))
    if len(found) > 1:
        raise request.error(f"{len(found)} columns match {quoted(request.options.image_column)}; give one.")
    # The file names are read as raw texts are: the other columns give roles, and none gives a feature.
    as_texts = replace(request.with_options(text_column=str(found[0] + 1)), expected_names=None)
    instances = read_table(table, as_texts)
    assert instances.texts is not None
    names = Column.of(title := request.details.pop("Text from"), instances.texts)
    files = _files(names, folder, instances, request)
    extractor = image_extractor(files, request, tile=None)
    cuts = [extractor.cut(path) for path in files]
    if stacks := [pages[0].file for pages in cuts if len(pages) > 1]:
        raise request.error(
            f"{stacks[0]} has several pages, but a row is one instance. Save each page as a file of its own, "
            "or give a folder of images for each bag."
        )
    all_cuts = [pages[0] for pages in cuts]
    request.details["Images from"] = title
    if left_out := request.details.get("Left out"):
        request.details["Left out"] = left_out.replace("from the text", "from the images")
    return replace(
        instances,
        features=np.concatenate(extractor.describe(all_cuts))[names.codes],
        columns={"instance": names} | instances.columns,
        feature_names=extractor.feature_names(),
        references=None,
        image_paths=addresses(all_cuts)[names.codes],
        texts=None,
        extractor=extractor,
    )


def _files(names: Column, folder: Path, instances: Instances, request: Request) -> list[Path]:
    """A name is a path from `folder`, or else the end of the path of just one image below it."""
    files = [folder / name.replace("\\", "/") for name in names.texts]
    elsewhere = [number for number, path in enumerate(files) if not os.path.isfile(path)]
    by_ending = _by_ending(folder) if elsewhere else {}
    for number in elsewhere:
        name = names.texts[number]
        matches = by_ending.get(PurePosixPath(name.replace("\\", "/")).parts, [])
        if len(matches) != 1:
            rivals = abridged([str(path.relative_to(folder)) for path in matches], most=3)
            message = (
                f"{quoted(name)} could be {rivals}. Write its folder in the table too."
                if matches
                else f"there is no image {quoted(name)} in {folder.absolute()} or below it."
            )
            raise request.error(message, instances.place(int(names.rows_with(name)[0])), names.title)
        files[number] = matches[0]
    return files


def _by_ending(folder: Path) -> dict[tuple[str, ...], list[Path]]:
    """The images, under each ending of their paths, with and without the suffix."""
    images: dict[tuple[str, ...], list[Path]] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        above = tuple(map(tidy, Path(parent).relative_to(folder).parts))
        for path in (Path(parent, name) for name in sorted(names)):
            if path.suffix.lower() in IMAGE_SUFFIXES:
                for start in range(len(above) + 1):
                    for name in (path.name, path.stem):
                        images.setdefault((*above[start:], tidy(name)), []).append(path)
    return images
