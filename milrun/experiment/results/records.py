"""The cache of finished folds: one small gzipped JSON file each, in a folder named by its cell's key."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from milrun.experiment.results.migration import upgraded_record
from milrun.experiment.results.run_file import CellInfo
from milrun.files import atomic_write

RECORD_FORMAT = 1
_IGNORE_ALL = b"*\n"


class RecordStore:
    def __init__(self, results_folder: Path) -> None:
        self.folder = results_folder / "records"

    def _path(self, key: str, repeat: int, fold: int) -> Path:
        return self.folder / key / f"{repeat}-{fold}.json.gz"

    @property
    def is_ours(self) -> bool:
        """Whether a run made the folder, and not a user who has one of the same name."""
        marker = self.folder / ".gitignore"
        return marker.is_file() and marker.read_bytes() in (_IGNORE_ALL, b"")  # a power cut may empty it

    def prepare(self) -> None:
        """Make the folder, and clear what a killed run left half-written. Needs the folder's lock."""
        if self.is_ours or not (self.folder / ".gitignore").exists():
            atomic_write(self.folder / ".gitignore", _IGNORE_ALL, durable=False)
        for leftover in (*self.folder.glob("*/.*.tmp"), *self.folder.parent.glob(f".{'[0-9a-f]' * 16}.tmp")):
            leftover.unlink()

    def write(self, key: str, repeat: int, fold: int, record: dict[str, Any]) -> None:
        text = json.dumps({"format": RECORD_FORMAT, **record}, separators=(",", ":"))
        # gzip's checksum exposes a file that a power cut damaged, so there is no need to wait for the disk.
        atomic_write(self._path(key, repeat, fold), gzip.compress(text.encode(), 3, mtime=0), durable=False)

    def read(self, key: str, repeat: int, fold: int) -> dict[str, Any] | None:
        """The record, or None if it is absent or damaged."""
        try:
            record = json.loads(gzip.decompress(self._path(key, repeat, fold).read_bytes()))
        except (OSError, EOFError, ValueError, zlib.error):
            return None
        is_record = isinstance(record, dict) and record.get("format") == RECORD_FORMAT
        return upgraded_record(record) if is_record else None

    def holds(self, cell: CellInfo) -> bool:
        """Whether it has a record for each of the cell's finished folds."""
        count = len(list((self.folder / cell.key).glob("*.json.gz"))) if cell.key else 0
        return count >= cell.finished_folds

    def rename(self, old_key: str, new_key: str) -> None:
        if (self.folder / old_key).is_dir() and not (self.folder / new_key).exists():
            (self.folder / old_key).rename(self.folder / new_key)

    def discard(self, key: str, repeat: int, fold: int) -> None:
        self._path(key, repeat, fold).unlink(missing_ok=True)
