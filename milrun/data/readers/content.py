"""A file's bytes: within the limits, decompressed, and for text, in UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import stat
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from milrun.data.read_options import remedy
from milrun.data.readers import limits
from milrun.data.readers.request import Request

_STREAMS: list[tuple[bytes, str, Any]] = [
    (rb"\x1f\x8b", "gzip", gzip),
    (rb"BZh[1-9]1AY&SY", "bzip2", bz2),
    (rb"\xfd7zXZ\x00", "xz", lzma),
]
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_NO_TEXT = "this is neither text nor a MATLAB (version 5 to 7.3), HDF5, npz, xlsx or Parquet file."
_NO_DATA_MEMBER = re.compile(r"/$|^__MACOSX/|\.DS_Store$")
_STEP = 2**24


@dataclass
class File:
    """A file that was read once, for each layout's reader to look at."""

    path: Path
    content: bytes
    request: Request

    @classmethod
    def read(cls, path: Path, request: Request) -> "File":
        return cls(path, file_content(path, request), request)

    @cached_property
    def text(self) -> bytes:
        """The content as UTF-8 with LF line ends. Asking for it refuses a file that is no text."""
        return utf8_text(self.content, self.request)


def file_content(path: Path, request: Request) -> bytes:
    try:
        status = path.stat()
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISFIFO(status.st_mode)):
            raise request.error("this is not a file.")
        too_large = request.error(
            f"the file is larger than the limit of {limits.MAX_FILE_BYTES / 2**30:g} GiB."
        )
        if status.st_size > limits.MAX_FILE_BYTES:
            raise too_large
        with path.open("rb") as file:
            pieces = [file.read(status.st_size)]
            while piece := file.read(_STEP):
                pieces.append(piece)
                if sum(map(len, pieces)) > limits.MAX_FILE_BYTES:
                    raise too_large
    except FileNotFoundError:
        raise request.error("there is no such file or folder.") from None
    except OSError as error:
        raise request.error(f"cannot be read ({error.strerror}).") from None
    content = _decompressed(b"".join(pieces), request)
    if not content:
        raise request.error("the file is empty.")
    return content


def _decompressed(content: bytes, request: Request) -> bytes:
    for magic, kind, module in _STREAMS:
        if re.match(magic, content):
            packed, unpacked = io.BytesIO(content), io.BytesIO()
            with request.decoding(f"{kind} file"), module.open(packed) as stream:
                while piece := stream.read(_STEP):
                    unpacked.write(piece)
                    limits.check_unpacked(request.name, unpacked.tell(), packed.tell())
            return unpacked.getvalue()
    if content.startswith(b"PK\x03\x04") and zipfile.is_zipfile(io.BytesIO(content)):
        files = [name for name in zip_members(content, request) if not _NO_DATA_MEMBER.search(name)]
        if len(files) == 1 and not files[0].endswith((".npy", ".pkl")):
            with request.decoding("zip file"), zipfile.ZipFile(io.BytesIO(content)) as archive:
                return archive.read(files[0])
    return content


def zip_members(content: bytes, request: Request) -> list[str]:
    """The names in an archive. `zipfile` never yields more than the sizes that are checked here."""
    with request.decoding("zip, xlsx or npz file"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_unpacked(
            request.name, sum(entry.file_size for entry in archive.infolist()), len(content)
        )
        return archive.namelist()


def utf8_text(content: bytes, request: Request) -> bytes:
    """The text in UTF-8, without a byte-order mark and with LF line ends."""
    # Most large tables are plain ASCII, which spares two copies and a third of the reading time.
    is_plain = content.isascii() and b"\0" not in content and not request.use("encoding")
    text = (content if is_plain else _transcoded(content, request)).removesuffix(b"\x1a")
    if len(_CONTROL.findall(text[:4096])) > 4 + len(text[:4096]) // 50:
        raise request.error(_NO_TEXT)
    if text.startswith(b"version https://git-lfs"):
        raise request.error("this is only a Git LFS pointer to the data. Fetch the data with: git lfs pull")
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not text or text.isspace():
        raise request.error("the file is empty.")
    return text


def _transcoded(content: bytes, request: Request) -> bytes:
    from milrun.decoding import text_encoding

    given = request.use("encoding")
    encoding = given or text_encoding(content)
    try:
        text = content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except LookupError:
        raise request.error(f"'{given}' is not a text encoding. Try utf-8, utf-16 or cp1252.") from None
    except ValueError:
        message = f"this is not {given} text." if given else _NO_TEXT
        raise request.error(
            f"{message} If it is text, name its encoding with {remedy('encoding')}."
        ) from None
    if not encoding.lower().startswith("utf-8"):
        request.details["Encoding"] = encoding.lower()
    return text


def natural_order(name: str) -> list[str | int]:
    """tile_2 before tile_10, and the same on every system."""
    parts = re.split(r"([0-9]{1,18})", name)
    return [*(int(part) if at % 2 else part for at, part in enumerate(parts)), 0, name]


def numbered_lines(text: bytes, start: int = 0, first_line: int = 1) -> "enumerate[str]":
    stream = io.BytesIO(text)
    stream.seek(start)
    return enumerate(map(bytes.decode, stream), first_line)
