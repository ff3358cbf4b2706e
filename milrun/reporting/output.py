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
# CSV has no comments, and milrun 0.1 stamped nothing. Such files are known by how they begin or end.
_UNSTAMPED = re.compile(
    rb'\A[^,\n]+,("?)([^\n]+?)\1,\1\2 sd\1,\1\2 (published|status)\1'
    rb"|\A## \w+ (Table \d|label-noise study): "
    rb"|\A% Needs \\usepackage\{adjustbox,booktabs\}\n\\begin\{table\}"
    rb"|<footer>Written by milrun [^<]*</footer>\s*</main>\s*</body>\s*</html>\s*\Z"
)
_LARGEST_BYTES = 1 << 28


def _stamped(path: Path, content: bytes) -> bytes:
    if path.suffix == ".csv" and _UNSTAMPED.match(content):
        return content
    stamp = f"Written by milrun, checksum {zlib.crc32(content):08x}"
    return content + (f"% {stamp}\n" if path.suffix in (".tex", ".pdf") else f"<!-- {stamp} -->\n").encode()


def is_ours(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size > _LARGEST_BYTES:
        return False
    content = path.read_bytes()
    if stamp := _STAMP.search(content):
        return stamp.end() == len(content) and int(stamp[1], 16) == zlib.crc32(content[: stamp.start()])
    return bool(_UNSTAMPED.search(content))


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
    write_together({path: _stamped(path, content) for path, content in encoded.items()}, stale)
