"""FCS files: compensated, transformed, and under the markers' names."""

import io
import re
import warnings
from typing import Any

import numpy as np

from milrun.data.describe import abridged
from milrun.data.readers.cytometry.sample import Sample
from milrun.data.readers.request import Request
from milrun.errors import import_extra

# The usual cofactors: the first two as in Nowicka and others (2017), "CyTOF workflow". Cytek's spectral
# cytometers count up to four million, and not a quarter of one.
_MASS_COFACTOR, _FLOW_COFACTOR, _SPECTRAL_COFACTOR = 5.0, 150.0, 6000.0
_METAL = re.compile(r"[A-Z][a-z]?\d{2,3}\)?D[id]$")
_SCATTER = re.compile(r"[A-Z]?[FS]SC|[FS]S([ -]|$)", re.IGNORECASE)
# These tell of the run or of the export. The time alone can give a sample away.
_BOOKKEEPING = re.compile(
    r"(hdr-t|time\w*|(event|cell)[ _]?(length|#|num(ber)?|id)|center|offset|width|residual|beaddist"
    r"|bc_separation_dist|mahalanobis_dist|(file|sample)[ _]?(id|num(ber)?))",
    re.IGNORECASE,
)
# What R writes for a channel that nobody described.
_NO_MARKER = re.compile(r"column .* from dataset|NA|")


def is_fcs(content: bytes) -> bool:
    return re.match(rb"FCS\d\.\d {4}", content) is not None


def read_fcs(content: bytes, request: Request) -> Sample:
    flowio = import_extra("flowio", "cells", "Reading FCS files")
    with request.decoding("FCS file"), warnings.catch_warnings(action="ignore"):
        file = flowio.FlowData(io.BytesIO(content), ignore_offset_error=True)
        events = file.as_array()
        if len(events) != file.event_count:
            raise ValueError(f"it holds {len(events)} events, but states {file.event_count}")
        channels = [name.strip() for name in file.pnn_labels]
        is_compensated = _compensate(events, channels, file.text)
    kept = [at for at, name in enumerate(channels) if not _BOOKKEEPING.fullmatch(name)]
    markers = [at for at in kept if not _SCATTER.match(channels[at])]
    if (cofactor := request.use("cofactor")) is None:
        cofactor = _usual_cofactor(channels, file.text.get("cyt", ""))
    if cofactor:
        events[:, markers] = np.arcsinh(events[:, markers] / cofactor)
    transform = f"arcsinh(x / {cofactor:g})" if cofactor else "none"
    others = [name for at, name in enumerate(channels) if at not in kept]
    details = {
        "Layout": "FCS",
        "Transform": f"{transform}{', but not of scatter' * bool(cofactor and markers != kept)}, "
        + ("after compensation by the file's spillover matrix" if is_compensated else "with no compensation"),
        "Left out": (others and f"{abridged(others)} (no markers)") or "",
    }
    names = _marker_names([channels[at] for at in kept], [file.pns_labels[at].strip() for at in kept])
    return Sample(
        events[:, kept], names, transform=f"FCS as {transform if cofactor else 'stored'}", details=details
    )


def _usual_cofactor(channels: list[str], cytometer: str) -> float:
    if any(map(_METAL.search, channels)) or re.search("(?i)cytof|helios", cytometer):
        return _MASS_COFACTOR
    return _SPECTRAL_COFACTOR if re.search("(?i)aurora|northern ?lights", cytometer) else _FLOW_COFACTOR


def _compensate(events: np.ndarray, channels: list[str], keywords: dict[str, Any]) -> bool:
    """In place. Exports that are compensated already rename their channels, or state the identity."""
    count, *cells = (keywords.get("spillover") or keywords.get("spill") or "0").split(",")
    names = [name.strip() for name in cells[: int(count)]]
    if not names or not set(names) <= set(channels):
        return False
    spillover = np.array(cells[len(names) :], dtype=float).reshape(len(names), len(names))
    if np.array_equal(spillover, np.eye(len(names))):
        return False
    columns = [channels.index(name) for name in names]
    events[:, columns] = np.linalg.solve(spillover.T, events[:, columns].T).T
    return True


def _marker_names(channels: list[str], markers: list[str]) -> list[str]:
    """A marker that is measured twice, as by area and height, is told apart by its channels."""
    return [
        channel
        if _NO_MARKER.fullmatch(marker)
        else f"{marker} ({channel})"
        if markers.count(marker) > 1
        else marker
        for channel, marker in zip(channels, markers, strict=True)
    ]
