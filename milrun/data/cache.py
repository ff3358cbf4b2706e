"""The cache folder, and arrays kept in it because they are slow to compute.

The cache is only ever a short cut: a damaged entry is computed again, and a folder that cannot be
written costs time but changes no result.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from milrun.files import replacing

Arrays = dict[str, np.ndarray]


def cache_folder() -> Path:
    """The folder named by MILRUN_CACHE, or else the user's cache folder. It may not exist yet."""
    named = os.environ.get("MILRUN_CACHE")
    return Path(named).expanduser().absolute() if named else user_cache_path("milrun", appauthor=False)


@contextmanager
def sole_writer(target: Path) -> Iterator[None]:
    """Make other processes wait rather than repeat the work, where the folder allows a lock."""
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            target.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(target.with_name(f".{target.name}.lock")))
        yield


def array_path(key: str) -> Path:
    return cache_folder() / "arrays" / f"{key}.npz"


def cached_arrays(key: str, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays stored under `key`, which must cover all that they depend on, or else computed."""
    path = array_path(key)
    if (arrays := _read(path)) is not None:
        return arrays
    with sole_writer(path):
        if (arrays := _read(path)) is None:
            arrays = compute()
            with suppress(OSError), replacing(path) as scratch, scratch.open("wb") as file:
                np.savez(file, _names=list(arrays), **arrays)  # type: ignore[arg-type]
    return arrays


def _read(path: Path) -> Arrays | None:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            # Members carry their own checksums. The list of names shows that none was lost.
            return {name: stored[name] for name in stored["_names"].tolist()}
    except Exception:  # Damage surfaces as almost any error of zipfile, zlib or numpy.
        return None
