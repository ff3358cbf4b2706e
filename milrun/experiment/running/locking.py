"""Keeping two runs out of one results folder."""

import secrets
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

from milrun.errors import MilrunError


def _supports_locks(folder: Path) -> bool:
    """Whether the folder's file system has locks."""
    # Tried on a file that nobody else can hold, since some file systems refuse as if a lock were taken.
    trial = folder / f".{secrets.token_hex(8)}.lock"
    trial.touch()
    lock = FileLock(trial, timeout=0)
    try:
        with warnings.catch_warnings(action="ignore"), lock:
            # filelock may fall back on a marker file, which a killed run would leave in the way.
            return not isinstance(lock, SoftFileLock)
    except (OSError, NotImplementedError):
        return False
    finally:
        trial.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder's lock, which the system releases however the process ends.

    Where there are no locks, the ledger notices a second run before it writes.
    """
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if _supports_locks(folder):
                held.enter_context(FileLock(folder / ".lock", timeout=0))
        except Timeout:
            raise MilrunError(f"Another run is using {folder}. Wait, or choose another --out.") from None
        except OSError as error:
            raise MilrunError(f"Cannot write to {folder}: {error.strerror}.") from error
        yield
