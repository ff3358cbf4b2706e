"""Saving and loading fitted models: a zip of `model.json` and .npy arrays, with no pickle."""

import io
import json
import os
import warnings
import zipfile
from collections.abc import Collection
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

from milrun import __version__
from milrun.errors import MilrunError
from milrun.experiment.planning.user_estimator import UserEstimator
from milrun.files import atomic_write
from milrun.methods.core.calibrated import Calibrated
from milrun.methods.core.method import BagMethod
from milrun.models.marks.reviewed import Reviewed
from milrun.models.model_encoding import Decoder, Encoder, UnknownPart
from milrun.numerics.memory import available_bytes
from milrun.text import one_line

FORMAT = "milrun model"
FORMAT_VERSION = 3
MAX_JSON_BYTES = 256 * 2**20
MAX_TOTAL_BYTES = 16 * 2**30
_MANIFEST = "model.json"

FilePath = str | os.PathLike[str]


def save_model(model: BagMethod | Reviewed, path: FilePath) -> None:
    """Write any fitted milrun method to a file that every later release can load."""
    if not isinstance(model, BagMethod | Calibrated | Reviewed | UserEstimator):
        hint = " Save its `best_estimator_`." if hasattr(model, "best_estimator_") else ""
        raise MilrunError(
            f"save_model(model, path) takes a milrun method, not a {type(model).__name__}.{hint}"
        )
    if not hasattr(model, "target_"):
        raise MilrunError(f"This {model.title} model is not fitted, so there is nothing to save.")
    encoder = Encoder()
    content = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "milrun": __version__,
        "model": encoder.encode(model),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        # Members that are opened by name get a fixed date, so one model always gives the same bytes.
        with archive.open(_MANIFEST, "w") as member:
            member.write(json.dumps(content, allow_nan=False).encode())
        for number, array in enumerate(encoder.arrays):
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        _check_sizes(archive, path)
    atomic_write(path, buffer.getvalue())


def load_model(path: FilePath, *, trust: Collection[str] = ()) -> Any:
    """The fitted estimator in a file from `save_model` or `milrun fit`. No code in the file is ever run.

    A model of your own estimator loads only if `trust` names its classes, such as "mypackage.MyNet".
    """
    try:
        with open(path, "rb") as file:
            if file.read(2) != b"PK":
                raise _foreign(path)
            return _read(file, path, [trust] if isinstance(trust, str) else trust)
    except OSError as error:
        raise MilrunError(f"Cannot read the model {path}: {error.strerror or error}.") from error


def is_model_file(path: FilePath) -> bool:
    """Whether the file starts as a model does, so that a new model may replace it."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(_MANIFEST) as member:
            return FORMAT.encode() in member.read(100)
    except Exception:
        return False


def stored_source_key(path: FilePath) -> str | None:
    """The `source_key_` of the model in a file, which is not loaded for this."""
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        return _manifest(archive, path)["model"]["fitted"]["source_key_"]
    return None


def _foreign(path: FilePath) -> MilrunError:
    return MilrunError(f"{path} is not a milrun model. `milrun fit` and `milrun.save_model` write those.")


def _read(file: io.BufferedReader, path: FilePath, trust: Collection[str]) -> Any:
    try:
        with zipfile.ZipFile(file) as archive:
            content = _manifest(archive, path)
            try:
                model = Decoder(cache(partial(_array, archive)), trust, content["version"]).decode(
                    content["model"]
                )
            except UnknownPart as error:
                cause = f"uses {error}, which milrun {__version__} does not have"
                raise _newer(path, content, cause) from error
    except MilrunError:
        raise
    except Exception as error:  # Damage surfaces as almost any error of zipfile, zlib, json or numpy.
        raise _damaged(path) from error
    if not isinstance(model.estimator_ if isinstance(model, Reviewed) else model, UserEstimator):
        _try_out(model, path)
    return model


def _manifest(archive: zipfile.ZipFile, path: FilePath) -> dict[str, Any]:
    if _MANIFEST not in archive.namelist():
        raise _foreign(path)
    if (needed := _check_sizes(archive, path)) > (free := available_bytes()):
        raise MilrunError(f"{path} needs {needed / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is free.")
    with archive.open(_MANIFEST) as member:
        content = json.loads(member.read(MAX_JSON_BYTES))
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise _foreign(path)
    if content["version"] > FORMAT_VERSION:
        cause = f"has format version {content['version']}, and this milrun reads up to {FORMAT_VERSION}"
        raise _newer(path, content, cause)
    return content


def _check_sizes(archive: zipfile.ZipFile, path: FilePath) -> int:
    """The unpacked size. zipfile never gives more bytes than a member declares."""
    total = sum(member.file_size for member in archive.infolist())
    if archive.getinfo(_MANIFEST).file_size > MAX_JSON_BYTES or total > MAX_TOTAL_BYTES:
        raise MilrunError(
            f"{path} is beyond the limit for a model: {MAX_TOTAL_BYTES >> 30} GiB unpacked, "
            f"of which {MAX_JSON_BYTES >> 20} MiB for {_MANIFEST}."
        )
    return total


def _array(archive: zipfile.ZipFile, number: int) -> np.ndarray:
    with archive.open(f"arrays/{number}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # Reading to the end is also what makes zipfile compare the checksum.
        if member.read(1):
            raise ValueError("bytes after the array")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _try_out(model: Any, path: FilePath) -> None:
    """Find missing or misshapen parts now, where the message can name the file."""
    getattr(model, "_require_extra", lambda: None)()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            covariates = model.inputs_.covariates and dict.fromkeys(model.inputs_.covariates.names, (np.nan,))
            model.predict([np.zeros((2, model.n_features_in_))], covariates=covariates)
    except Exception as error:
        raise _damaged(path) from error


def _damaged(path: FilePath) -> MilrunError:
    return MilrunError(f"The model {path} is damaged or incomplete. Copy it again, or fit it again.")


def _newer(path: FilePath, content: dict[str, Any], cause: str) -> MilrunError:
    writer = content.get("milrun", "of an unknown version")
    return MilrunError(
        one_line(f"{path} {cause}. It was written by milrun {writer}; upgrade milrun to load it.")
    )
