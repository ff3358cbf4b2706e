"""Bringing the folders that earlier versions of `milrun predict` wrote up to date, when they are opened."""

from pathlib import Path
from typing import Any

VERSION = 2


def upgraded(origin: Any) -> dict[str, Any]:
    """The content of `prediction.json`, or None if there is no such file, in today's form."""
    if origin is None:  # Version 1 wrote none for a method that scores only whole bags.
        origin = {"format": "milrun prediction", "version": 1}
    if not isinstance(origin, dict) or origin.get("format") != "milrun prediction":
        raise ValueError("not a prediction")
    if origin.get("version") == 1:
        origin = _from_version_1(origin)
    if origin.get("version") != VERSION:
        raise ValueError("an unknown version")
    return origin


def _from_version_1(origin: dict[str, Any]) -> dict[str, Any]:
    """It has no checksums, so its tables count as edited. Tiles were always cut from whole images."""
    options = dict(origin.get("options", {}))
    return origin | {
        "version": 2,
        "positive": options.get("positive"),
        "position_unit": "pixel" if "tile" in options else None,
    }


def is_page_of_version_1(path: Path) -> bool:
    """Those pages end in no checksum, and are known by their head."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b'<meta name="generator" content="milrun view">' in file.read(200)
