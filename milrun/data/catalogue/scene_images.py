"""The MIT scene photographs: finding or unpacking them, and their cached CENTRIST histograms."""

import hashlib
import os
import shutil
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

import numpy as np
from threadpoolctl import threadpool_limits

from milrun.data.cache import Arrays, cache_folder, cached_arrays, sole_writer
from milrun.data.catalogue.download import obtain, search_folders, unwritable_cache
from milrun.data.catalogue.entries import DatasetEntry
from milrun.data.features import centrist
from milrun.data.progress import progress_bar
from milrun.errors import MilrunError
from milrun.files import replacing

# Part of the cache key. Raise it when centrist.py would count differently.
_CENTRIST_VERSION = 1


@dataclass(eq=False)
class SceneImages:
    """Every photograph's histograms, in the order of the file names.

    `first_copy` is the position of the first file with the same picture, and `checksum` covers the
    integer counts, so it does not depend on how a machine rounds.
    """

    folder: Path
    names: np.ndarray
    first_copy: np.ndarray
    checksum: str
    whole_counts: np.ndarray
    block_counts: np.ndarray
    block_moments: np.ndarray

    @cached_property
    def classes(self) -> np.ndarray:
        return np.array([_class_of(name) for name in self.names])

    @cached_property
    def _block_histograms(self) -> np.ndarray:
        return centrist.normalise(self.block_counts, np.float32)

    @cached_property
    def _components_from_all(self) -> np.ndarray:
        return self._components(np.arange(len(self.names)))

    def _components(self, training: np.ndarray) -> np.ndarray:
        # One thread, because the number of threads changes the rounding.
        with threadpool_limits(1):
            mean, axes = centrist.principal_axes(self._block_histograms, np.unique(self.first_copy[training]))
            return centrist.project_blocks(self._block_histograms, mean, axes)

    def features(
        self, n_features: int, members: list[np.ndarray], training: np.ndarray | None
    ) -> list[np.ndarray]:
        """A matrix for each array of image positions. The PCA learns from `training`, or else from all."""
        if n_features == centrist.N_BINS:
            table = centrist.normalise(self.whole_counts)
        else:
            table = self._components_from_all if training is None else self._components(training)
            if n_features > centrist.N_BLOCKS * centrist.N_COMPONENTS:
                table = np.concatenate([table, self.block_moments], axis=2, dtype=np.float32)
            table = table.reshape(len(table), n_features)
        # Copies of a picture read one row, since a matrix product may round equal rows differently.
        return [table[self.first_copy[images]].astype(np.float64) for images in members]


def _class_of(name: str) -> str:
    return name.partition("_")[0]


def _is_photograph(name: str, entry: DatasetEntry) -> bool:
    return name.lower().endswith(".jpg") and _class_of(name) in entry.problems


def find_scene_folder(entry: DatasetEntry) -> Path | None:
    """The folder of photographs in the mirror or the cache, or None."""
    return next((path for folder in search_folders() if os.path.isdir(path := folder / entry.name)), None)


def scene_folder(entry: DatasetEntry) -> Path:
    """The folder of photographs. If there is none, the archive is found or downloaded, and unpacked."""
    if folder := find_scene_folder(entry):
        return folder
    target = cache_folder() / entry.name
    with sole_writer(target):
        if not os.path.isdir(target):
            _unpack(obtain(entry.files[0]), target, entry)
    return target


def _unpack(archive_path: Path, target: Path, entry: DatasetEntry) -> None:
    try:
        with replacing(target, folder=True) as scratch, zipfile.ZipFile(archive_path) as archive:
            for member in archive.namelist():
                # Only the last part of a name is used, so no member can land outside the folder.
                parts = PurePosixPath(member.replace("\\", "/"))
                if "__MACOSX" not in parts.parts and _is_photograph(parts.name, entry):
                    with archive.open(member) as source, (scratch / parts.name).open("wb") as copy:
                        shutil.copyfileobj(source, copy)
            _check_counts(os.listdir(scratch), archive_path, entry)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise _wrong_images(archive_path, entry, "it is not a whole zip archive") from error
    except OSError as error:
        raise unwritable_cache(error) from error


def _check_counts(names: list[str], place: Path, entry: DatasetEntry) -> None:
    found = Counter(map(_class_of, names))
    for scene, expected in entry.files[0].counts.items():
        if found[scene] != expected:
            raise _wrong_images(place, entry, f"it has {found[scene]} images {scene}_*.jpg, not {expected}")


def _wrong_images(place: Path, entry: DatasetEntry, cause: str) -> MilrunError:
    return MilrunError(
        f"{place} does not hold the {entry.name} images: {cause}. "
        f"Remove it, and milrun will download {entry.files[0].url}."
    )


def scene_images(entry: DatasetEntry) -> SceneImages:
    """The photographs' histograms: from memory, else from the cache, else computed."""
    folder = scene_folder(entry)
    try:
        with os.scandir(folder) as listing:
            files = {file.name: file.stat() for file in listing if _is_photograph(file.name, entry)}
        _check_counts(list(files), folder, entry)
        stamps = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in files.items()]
        return _load(folder, tuple(sorted(stamps)))
    except OSError as error:
        raise MilrunError(f"Cannot read {error.filename or folder}: {error.strerror}.") from error


@lru_cache(maxsize=1)
def _load(folder: Path, stamps: tuple[tuple[str, int, int, int], ...]) -> SceneImages:
    names = [stamp[0] for stamp in stamps]
    paths = [folder / name for name in names]
    # The histograms are keyed by content. Sizes and times only spare reading every file to learn it.
    stamp_key = hashlib.sha256(repr((str(folder), stamps)).encode()).hexdigest()
    contents = cached_arrays(f"image-checksums-{stamp_key}", lambda: _checksums(paths))["checksums"]
    content_key = hashlib.sha256(contents.tobytes()).hexdigest()
    arrays = cached_arrays(f"centrist-{_CENTRIST_VERSION}-{content_key}", lambda: _histograms(paths))
    return SceneImages(folder, np.array(names), checksum=arrays.pop("checksum").item(), **arrays)


def _checksums(paths: list[Path]) -> Arrays:
    return {
        "checksums": np.array([hashlib.sha256(path.read_bytes()).hexdigest() for path in paths], dtype="S")
    }


def _histograms(paths: list[Path]) -> Arrays:
    first_seen: dict[bytes, int] = {}
    first_copy, whole_counts, pyramids = [], [], []
    with progress_bar(f"Computing CENTRIST of {len(paths)} images") as report:
        for position, path in enumerate(paths):
            grey = centrist.read_grey(path)
            if grey.shape != (centrist.PYRAMID_SIDE, centrist.PYRAMID_SIDE):
                raise MilrunError(f"{path} has {grey.shape[1]} x {grey.shape[0]} pixels, not 256 x 256.")
            first_copy.append(first_seen.setdefault(hashlib.sha256(grey.tobytes()).digest(), position))
            whole_counts.append(centrist.count_codes(centrist.census_transform(grey)))
            pyramids.append(centrist.pyramid_blocks(grey))
            report(position + 1, len(paths))
    arrays = {
        "first_copy": np.array(first_copy, dtype="<i8"),
        "whole_counts": np.array(whole_counts, dtype="<u2"),
        "block_counts": np.array([counts for counts, _ in pyramids], dtype="<u2"),
        "block_moments": np.array([moments for _, moments in pyramids], dtype="<f4"),
    }
    checksum = hashlib.sha256()
    for values in arrays.values():
        checksum.update(values.data)
    return {**arrays, "checksum": np.array(checksum.hexdigest())}
