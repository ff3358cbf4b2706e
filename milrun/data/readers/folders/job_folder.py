"""A feature extractor's output, in which one slide has several files in several subfolders."""

import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from milrun.data.describe import abridged
from milrun.data.readers.arrays.containers import open_container
from milrun.data.readers.arrays.variables import as_vector
from milrun.data.readers.assembly.cells import Column
from milrun.data.readers.assembly.roles import is_switched_off, noun
from milrun.data.readers.content import file_content
from milrun.data.readers.folders.array_bags import MOST_POSITION_COLUMNS, POSITION_WORDS, ArrayBag
from milrun.data.readers.folders.bag_files import uncompressed
from milrun.data.readers.request import Request, counted, quoted

_FEATURE_FOLDER = re.compile(r"feat|(h5|pt)_files$", re.IGNORECASE)
_POSITION_FOLDER = re.compile(POSITION_WORDS, re.IGNORECASE)
_POSITION_ENDING = re.compile(rf"[-_. ]({POSITION_WORDS})$", re.IGNORECASE)
_ENDING = re.compile(rf"[-_. ]({POSITION_WORDS}|patches|features(\.0)?|feats)$", re.IGNORECASE)
_LABEL_FOLDERS = {
    "label": re.compile(r"((bag|slide)_)?labels?", re.IGNORECASE),
    "instance_label": re.compile(r"(inst|instance|patch|tile)_labels?", re.IGNORECASE),
}


def without_repeats(files: list[Path], folder: Path, request: Request) -> list[Path]:
    """The files without second copies of the same slides.

    CLAM writes each slide to both `h5_files` and `pt_files`, and TRIDENT may add a vector per slide in
    `slide_features_*`. Between the features of two extractors, only the user can choose.
    """
    slides: dict[Path, set[str]] = {}
    for path in files:
        slides.setdefault(path.parent, set()).add(_slide(path))
    for parent in list(slides):
        is_copy = parent.name == "pt_files" and slides[parent] <= slides.get(
            parent.with_name("h5_files"), set()
        )
        if is_copy or (parent.name.startswith("slide_features") and len(slides) > 1):
            del slides[parent]
    extracted = [parent for parent in slides if _FEATURE_FOLDER.match(parent.name)]
    for pair in combinations(extracted, 2):
        first, second = (slides[parent] for parent in pair)
        if 2 * len(first & second) > min(len(first), len(second)):
            names = " and ".join(quoted(parent.relative_to(folder)) for parent in pair)
            raise request.error(f"{names} hold features of the same slides. Give one of them as the data.")
    return [path for path in files if path.parent in slides]


def with_positions(bags: list[ArrayBag], folder: Path, request: Request) -> list[ArrayBag]:
    """The bags that have features. A file of positions alone hands them to the bag of the same name."""
    featured = [bag for bag in bags if bag.features is not None and not _is_named_for_positions(bag, folder)]
    wide = {_slide(bag.path) for bag in featured if bag.features.shape[1] > MOST_POSITION_COLUMNS}
    featured = [bag for bag in featured if not (_may_be_positions(bag) and wide & set(_owners(bag.path)))]
    is_chosen = request.options.feature_columns or request.options.variable or request.expected_count
    if not (featured or is_chosen) and any(bag.path.parent.name.lower() != "patches" for bag in bags):
        return [ArrayBag(bag.path, None) for bag in bags]
    if not featured or len(featured) == len(bags):
        return bags
    by_slide: dict[str, list[ArrayBag]] = {}
    for bag in featured:
        by_slide.setdefault(_slide(bag.path), []).append(bag)
    kept, folders, unmatched = {bag.path for bag in featured}, {bag.path.parent for bag in featured}, []
    for source in (bag for bag in bags if bag.path not in kept):
        owners = next(filter(None, map(by_slide.get, _owners(source.path))), [])
        if len(owners) > 1:
            owners = [bag for bag in owners if bag.path.parent.name == source.path.parent.name]
        if owners:
            _hand_over(source, owners[0], folder, request)
        elif source.path.parent in folders:
            kept.add(source.path)  # it is refused as a bag without features
        else:
            unmatched.append(str(source.path.relative_to(folder)))
    if unmatched:
        request.warn(f"no features were found for the patches in {abridged(unmatched)}, which are left out.")
    return [bag for bag in bags if bag.path in kept]


def label_arrays(files: list[Path], folder: Path) -> dict[Path, str]:
    """The role of each file in a subfolder such as `labels`, if other subfolders hold the same slides."""
    roles = {
        path: role
        for path in files
        for role, name in _LABEL_FOLDERS.items()
        if path.parent != folder and name.fullmatch(path.parent.name)
    }
    slides = {_slide(path) for path in files if path not in roles}
    return roles if slides & set(map(_slide, roles)) else {}


def add_label_arrays(bags: list[ArrayBag], roles: dict[Path, str], request: Request) -> None:
    by_slide: dict[str, list[ArrayBag]] = {}
    for bag in bags:
        by_slide.setdefault(_slide(bag.path), []).append(bag)
    if unmatched := [path.name for path in roles if _slide(path) not in by_slide]:
        request.warn(f"no features were found for the labels in {abridged(unmatched)}.")
    for path, role in roles.items():
        own, owners = replace(request, name=str(path), details={}), by_slide.get(_slide(path), [])
        if not owners or owners[0].features is None or is_switched_off(role, request.options):
            continue
        if len(owners) > 1 or role in owners[0].columns:
            raise own.error("several files of this name hold features or labels. Keep one of each.")
        container, count = open_container(file_content(path, own), own), owners[0].features.shape[0]
        vectors = list(map(as_vector, container.values.values())) if container else []
        needed = 1 if role == "label" else count
        if len(vectors) != 1 or vectors[0] is None or len(vectors[0]) != needed:
            raise own.error(f"should hold just {counted(needed, noun(role))}.")
        labels = Column.of(f"the folder {quoted(path.parent.name)}", vectors[0])
        owners[0].columns[role] = labels.repeated(count // needed)


def _hand_over(source: ArrayBag, owner: ArrayBag, folder: Path, request: Request) -> None:
    positions = source.positions if source.features is None else source.features
    if len(positions) != owner.features.shape[0]:
        raise request.error(
            f"has {len(positions)} positions, but {owner.path.relative_to(folder)} has "
            f"{owner.features.shape[0]} instances, so its extraction may have been cut short. "
            "Run that again or, "
            f"if the features are meant to cover only some patches, give {owner.path.parent} as the data.",
            str(source.path.relative_to(folder)),
        )
    owner.positions_file = source.path
    if owner.positions is None:
        owner.positions = positions


def _is_named_for_positions(bag: ArrayBag, folder: Path) -> bool:
    """A bare array has no variable's name to tell by."""
    folders = bag.path.relative_to(folder).parts[:-1]
    is_named = _POSITION_ENDING.search(uncompressed(bag.path).stem) or any(
        _POSITION_FOLDER.fullmatch(name) or name.lower() == "patches" for name in folders
    )
    return bool(is_named) and _may_be_positions(bag)


def _may_be_positions(bag: ArrayBag) -> bool:
    return 2 <= bag.features.shape[1] <= MOST_POSITION_COLUMNS and bag.positions is None


def _slide(path: Path) -> str:
    return _ENDING.sub("", uncompressed(path).stem).casefold()


def _owners(path: Path) -> list[str]:
    """The slides that a file may belong to: `a.index.npz` is that of `a.index`, or else of `a`."""
    return [_slide(path), re.sub(r"[-_. ][^\W\d_]+$", "", uncompressed(path).stem).casefold()]
