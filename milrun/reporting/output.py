"""Writing reports without destroying anybody's work.

Each file ends in a comment with a checksum, so that milrun can tell its own files from other people's, and
from those that were edited since.
"""

import re
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from milrun.errors import MilrunError
from milrun.files import write_together

_STAMP = re.compile(rb"(?:<!--|%) Written by milrun, checksum ([0-9a-f]{8})(?: -->)?\n")
# CSV has no comments, so the Markdown file of its name holds its checksum. Failing that, its header tells.
_CSV_STAMP = re.compile(rb"<!-- The CSV file has checksum ([0-9a-f]{8}) -->\n")
_CSV_HEADER = re.compile(rb'[^,\n]+,("?)([^\n]+?)\1,\1\2 sd\1,\1\2 (published|status)\1')
_LARGEST_BYTES = 1 << 28


def _stamped(path: Path, files: Mapping[Path, bytes]) -> bytes:
    content = files[path]
    if path.suffix == ".csv" and path.with_suffix(".md") in files:
        return content
    if path.suffix == ".md" and (table := files.get(path.with_suffix(".csv"))):
        content += f"<!-- The CSV file has checksum {zlib.crc32(table):08x} -->\n".encode()
    stamp = f"Written by milrun, checksum {zlib.crc32(content):08x}"
    return content + (f"% {stamp}\n" if path.suffix in (".tex", ".pdf") else f"<!-- {stamp} -->\n").encode()


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() and path.stat().st_size <= _LARGEST_BYTES else b""


def is_ours(path: Path) -> bool:
    """Whether milrun wrote the file, and nobody has edited it."""
    content = _content(path)
    if stamp := _STAMP.search(content):
        return stamp.end() == len(content) and int(stamp[1], 16) == zlib.crc32(content[: stamp.start()])
    if path.suffix != ".csv":
        return False
    if stamp := _CSV_STAMP.search(_content(path.with_suffix(".md"))):
        return int(stamp[1], 16) == zlib.crc32(content)
    return bool(_CSV_HEADER.match(content))


def check_replaceable(path: Path, force: bool) -> None:
    if path.is_dir():
        raise MilrunError(f"Cannot write {path}: it is a folder.")
    if path.exists() and not force and not is_ours(path):
        raise MilrunError(
            f"{path} exists, and milrun did not write it, or it has been edited since. Name another place "
            "with --out, or give --force to replace it."
        )


def write_files(files: Mapping[Path, str | bytes], force: bool = False, earlier: Iterable[Path] = ()) -> None:
    """Write all the files, or none if one would replace something that is not milrun's.

    Those of `earlier` that milrun wrote, and that nobody has edited, belong to another run and are removed.
    """
    for path in files:
        check_replaceable(path, force)
    stale = [path for path in earlier if path not in files and is_ours(path)]
    encoded = {path: each.encode() if isinstance(each, str) else each for path, each in files.items()}
    write_together({path: _stamped(path, encoded) for path in files}, stale)
