"""An explanation's folder: its text, tables and figures, and `explanation.json`, which lists them."""

import json
import zlib
from pathlib import Path

from milrun.explanation.plots import plots
from milrun.explanation.tables import Explanation
from milrun.files import write_together
from milrun.models.prediction_files import csv_pieces, in_the_way

TEXT_FILE, LIST_FILE = "explanation.md", "explanation.json"
FILES = [TEXT_FILE, *(f"{name}.{suffix}" for name in Explanation.TABLES for suffix in ("csv", "png"))]
_FORMAT = {"format": "milrun explanation", "version": 1}


def check_nothing_is_lost(folder: Path) -> None:
    """Refuse a folder in which a new explanation would replace or remove somebody's work."""
    listed = {}
    if (path := folder / LIST_FILE).exists():
        try:
            listed = dict(json.loads(path.read_bytes())["checksums"])
        except (ValueError, TypeError, KeyError):
            raise in_the_way(path) from None
    for name in FILES:
        if (path := folder / name).exists() and listed.get(name) != zlib.crc32(path.read_bytes()):
            raise in_the_way(path)


def contents(explanation: Explanation) -> dict[str, bytes]:
    files = {TEXT_FILE: f"{explanation}\n".encode(errors="replace")}
    for name in Explanation.TABLES:
        if (table := getattr(explanation, name)) is not None:
            files[f"{name}.csv"] = b"".join(csv_pieces(table))
    return files | {f"{name}.png": content for name, content in plots(explanation)}


def write_folder(files: dict[str, bytes], folder: Path) -> None:
    """Whatever an earlier explanation left in the folder is removed."""
    listed = _FORMAT | {"checksums": {name: zlib.crc32(content) for name, content in files.items()}}
    whole = files | {LIST_FILE: f"{json.dumps(listed)}\n".encode()}
    write_together(
        {folder / name: content for name, content in whole.items()}, [folder / name for name in FILES]
    )
