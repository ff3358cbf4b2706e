"""Finding a catalogue file in the mirror or the cache, and downloading it when it is in neither."""

import hashlib
import os
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from milrun.data.cache import cache_folder, sole_writer
from milrun.data.catalogue.entries import DataFile
from milrun.data.progress import progress_bar
from milrun.errors import MilrunError
from milrun.files import replacing
from milrun.resources import packaged

CONNECT_SECONDS = 4
SILENCE_SECONDS = 20
RETRIES = 4
BACKOFF_SECONDS = 1.0  # doubled with each retry
LONGEST_WAIT_SECONDS = 120


def mirror_folder() -> Path | None:
    """The folder named by MILRUN_DATA. It is read before the cache, and never written."""
    named = os.environ.get("MILRUN_DATA")
    return Path(named).expanduser().absolute() if named else None


def search_folders() -> list[Path]:
    return [folder for folder in (mirror_folder(), cache_folder()) if folder is not None]


def local_copy(file: DataFile) -> Path | None:
    """Where the file lies on this machine, plain or gzipped, or None."""
    folders = search_folders() if file.url else [packaged("datasets")]
    candidates = (folder / f"{file.path}{suffix}" for folder in folders for suffix in ("", ".gz"))
    return next((path for path in candidates if os.path.isfile(path)), None)


def obtain(file: DataFile) -> Path:
    """A local copy of the file, downloaded into the cache if there is none."""
    if path := local_copy(file):
        return path
    if not file.url:
        raise MilrunError(f"{file.path}.gz is missing from {packaged('datasets')}. Install milrun again.")
    target = cache_folder() / file.path
    with sole_writer(target):
        if not os.path.isfile(target):
            _download(file, target)
    return target


def unwritable_cache(error: OSError) -> MilrunError:
    return MilrunError(
        f"Cannot write to the cache folder {cache_folder()}: {error.strerror or error}. "
        "Set MILRUN_CACHE to a folder that can be written."
    )


def _download(file: DataFile, target: Path) -> None:
    """Only a complete file with the right checksum ever gets the target's name."""
    import requests

    try:
        with replacing(target) as scratch:
            with scratch.open("wb") as output, progress_bar(f"Downloading {file.path}") as report:
                _transfer(file.url, output, report)
            _verify(file, scratch.read_bytes())
    except requests.HTTPError as error:
        raise _failure(file, f"the server answered {error.response.status_code}") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise _failure(file, "the transfer was cut off") from error
    except requests.exceptions.SSLError as error:
        raise _failure(file, _insecure_because(error)) from error
    except requests.RequestException as error:
        raise _failure(file, "the server cannot be reached or does not answer") from error
    except OSError as error:
        raise unwritable_cache(error) from error


def _transfer(url: str, output: BinaryIO, report: Callable[[int, int], None]) -> None:
    """A busy or failing server is asked again, after the wait that it names. An absent one is not."""
    import requests
    from requests.adapters import HTTPAdapter, Retry

    retry = Retry(
        total=RETRIES,
        connect=0,
        read=0,
        other=0,
        status_forcelist=(429, *range(500, 600)),
        backoff_factor=BACKOFF_SECONDS,
        retry_after_max=LONGEST_WAIT_SECONDS,
        raise_on_status=False,
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        response = session.get(url, stream=True, timeout=(CONNECT_SECONDS, SILENCE_SECONDS))
        response.raise_for_status()
        for chunk in response.iter_content(1 << 16):
            output.write(chunk)
            report(response.raw.tell(), int(response.headers.get("Content-Length", 0)))


def _insecure_because(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"the server's certificate was not accepted ({cause.verify_message}). Behind a proxy that "
            "inspects traffic, set REQUESTS_CA_BUNDLE to the file of its certificate"
        )
    return f"no secure connection to the server could be made ({cause or error})"


def _verify(file: DataFile, content: bytes) -> None:
    if file.sha256:
        expected, found = file.sha256, hashlib.sha256(content).hexdigest()
    else:
        blob = b"blob %d\0" % len(content) + content
        expected, found = file.git_blob_sha1, hashlib.sha1(blob, usedforsecurity=False).hexdigest()
    if found != expected:
        raise _failure(file, f"its checksum is {found} instead of {expected}, so it was discarded")


def _failure(file: DataFile, cause: str) -> MilrunError:
    mirror = mirror_folder()
    if mirror is None:
        alternative = f"or as {file.path} in a folder that MILRUN_DATA names"
    elif os.path.isdir(mirror):
        alternative = f"or as {mirror / file.path}"
    else:
        alternative = f"or correct MILRUN_DATA: there is no folder {mirror}"
    return MilrunError(
        f"Could not download {file.path}: {cause}. Try again, or fetch {file.url} another way "
        f"and save it as {cache_folder() / file.path}, {alternative}."
    )
