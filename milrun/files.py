"""Writing files so that each is either whole or untouched."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from milrun.errors import MilrunError

Content = str | bytes | Iterable[str | bytes]


@contextmanager
def replacing(path: Path, *, folder: bool = False) -> Iterator[Path]:
    """An empty file or folder to fill, which takes the name `path` if the block succeeds.

    A file that is replaced keeps its permissions and its group. Missing folders are made.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.parent / f".{secrets.token_hex(8)}.tmp"
    earlier = path.stat() if path.is_file() else None
    try:
        if folder:
            scratch.mkdir()
        else:
            scratch.touch(0o600 if earlier else 0o666, exist_ok=False)
        yield scratch
        if earlier:
            with suppress(OSError):  # Only a member may give a file to a group.
                os.chown(scratch, -1, earlier.st_gid)
            with suppress(OSError):  # Some file systems have no permissions.
                scratch.chmod(stat.S_IMODE(earlier.st_mode))
        os.replace(scratch, path)
    finally:
        if folder:
            shutil.rmtree(scratch, ignore_errors=True)
        else:
            scratch.unlink(missing_ok=True)


def atomic_write(path: str | os.PathLike[str], content: Content, *, durable: bool = True) -> None:
    """Write bytes, text or pieces of them under a temporary name, then rename it.

    `durable=False` skips the wait for the disk, for files whose reader detects damage.
    """
    with _naming_failures(path), replacing(Path(path)) as scratch:
        _fill(scratch, content, durable)


def write_together(files: Mapping[Path, Content], stale: Iterable[Path] = ()) -> None:
    """Replace a set of files, and remove `stale` ones, so that even a kill never leaves old beside new.

    All are written aside, in order. Then the old ones go, in order, and the new ones arrive, last first. So
    the last file, which may describe the others, is there whenever any of them is.
    """
    with ExitStack() as arrivals:
        for path, content in files.items():
            arrivals.enter_context(_naming_failures(path))
            _fill(arrivals.enter_context(replacing(path)), content, durable=True)
        for path in [*stale, *files]:
            with _naming_failures(path):
                path.unlink(missing_ok=True)


def _fill(path: Path, content: Content, durable: bool) -> None:
    with path.open("wb") as file:
        for piece in [content] if isinstance(content, str | bytes) else content:
            file.write(piece.encode() if isinstance(piece, str) else piece)
        if durable:
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def _naming_failures(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MilrunError(f"Cannot write {path}: {error.strerror or error}.") from error
