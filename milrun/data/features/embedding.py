"""Embedding in batches, with progress, and with a cache keyed by content and by the model's checksum.

Each batch is stored as soon as it is done, so an interrupted run loses little. A cache that is damaged or
cannot be written costs time but changes no result.
"""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from milrun.data.cache import cache_folder
from milrun.data.features.model_hub import RECIPE, ModelFiles, NotOnThisMachine
from milrun.data.features.networks import Encoder
from milrun.data.progress import progress_bar
from milrun.errors import MilrunError
from milrun.numerics.state import State
from milrun.text import one_line

_BATCH_SIZES = {"texts": 32, "images": 16}

OpenEncoder = Callable[[ModelFiles], AbstractContextManager[Encoder]]


@dataclass
class Pretrained(State):
    """One revision of a pretrained model, as a model file records it. See `ModelFiles` for the fields."""

    name: str
    revision: str
    checksum: str
    recipe: int = RECIPE

    @classmethod
    def find(cls, embed: str) -> Self:
        return cls._of(ModelFiles.find(embed))

    @classmethod
    def _of(cls, files: ModelFiles) -> Self:
        return cls(files.name, files.revision, files.checksum, files.recipe)

    def __str__(self) -> str:
        return one_line(f"{self.name} (revision {self.revision[:7]})")

    @property
    def embed(self) -> str:
        """The value of the option that finds this revision again."""
        return self.name if os.path.isabs(self.name) else f"{self.name}@{self.revision}"

    def located(self, embed: str | None = None) -> Self:
        """The same model on this machine. It is downloaded only if `embed`, the user's own word, names it."""
        return self._of(self._files(embed))

    def _files(self, embed: str | None = None) -> ModelFiles:
        wanted = self.embed if embed is None or embed == self.name else embed
        with suppress(NotOnThisMachine):
            if (files := ModelFiles.find(wanted, self.recipe, download=False)).checksum == self.checksum:
                return files
        if embed is None and not os.path.isdir(wanted):
            fetch = "" if os.path.isabs(self.name) else f"--embed {self.name} to download it, or "
            raise MilrunError(
                f"The model's features come from the pretrained model {self}, which is not on this machine, "
                f"or only in part. Give {fetch}--embed FOLDER for a copy of it."
            )
        if (files := ModelFiles.find(wanted, self.recipe)).checksum != self.checksum:
            raise MilrunError(f"The model's features come from {self}, and the files of {files.name} differ.")
        return files

    @contextmanager
    def encoder(
        self, open_encoder: OpenEncoder, noun: str
    ) -> Iterator[Callable[[Iterable[Any]], np.ndarray]]:
        """A function from any number of inputs to their vectors. The network is loaded at its first use."""
        with ExitStack() as stack:
            opened = lru_cache(lambda: stack.enter_context(open_encoder(self._files())))

            def encode(inputs: Iterable[Any]) -> np.ndarray:
                waiting = iter(inputs)
                batches = iter(lambda: list(islice(waiting, _BATCH_SIZES[noun])), [])
                return np.concatenate([opened()(batch) for batch in batches])

            yield encode

    def vectors(
        self,
        keys: Sequence[bytes],
        loaders: Mapping[bytes, Callable[[], Any]],
        open_encoder: OpenEncoder,
        noun: str,
        settings: str = "",
    ) -> np.ndarray:
        """A row for each key, a hash of an input. Those not yet cached are run in the order of `loaders`.

        `settings` must cover all else that the loaders and the encoder depend on.
        """
        name = hashlib.sha256(f"{noun} {self.checksum} {settings}".encode()).hexdigest()[:32]
        stored = cache_folder() / "embeddings" / f"{name}.sqlite"
        known = _read(stored, list(loaders))
        if missing := [key for key in loaders if key not in known]:
            title = f"Embedding {len(missing)} {noun} with {self.name}"
            with progress_bar(title) as report, self.encoder(open_encoder, noun) as encode:
                for start in range(0, len(missing), _BATCH_SIZES[noun]):
                    batch = missing[start : start + _BATCH_SIZES[noun]]
                    found = dict(zip(batch, encode(loaders[key]() for key in batch), strict=True))
                    _write(stored, found)
                    known |= found
                    report(start + len(batch), len(missing))
        return np.array([known[key] for key in keys], dtype=np.float64)


def _read(cache: Path, keys: list[bytes]) -> dict[bytes, np.ndarray]:
    known = {}
    try:
        with closing(_connect(cache)) as database:
            for key in keys:
                row = database.execute("SELECT vector, crc FROM vectors WHERE key = ?", [key]).fetchone()
                if row and zlib.crc32(row[0]) == row[1]:
                    known[key] = np.frombuffer(row[0], "<f4")
    except (OSError, sqlite3.OperationalError):  # read-only, full or busy
        pass
    except (sqlite3.DatabaseError, TypeError):  # damaged
        with suppress(OSError):
            cache.unlink()
    return known


def _write(cache: Path, vectors: dict[bytes, np.ndarray]) -> None:
    blobs = {key: vector.astype("<f4").tobytes() for key, vector in vectors.items()}
    rows = [(key, blob, zlib.crc32(blob)) for key, blob in blobs.items()]
    with suppress(OSError, sqlite3.Error), closing(_connect(cache)) as database, database:
        database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)


def _connect(cache: Path) -> sqlite3.Connection:
    cache.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(cache)
    try:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, crc INT)")
    except sqlite3.Error:
        database.close()
        raise
    return database
