"""Which spellings are the same id: `scans/A.svs` in a table is the file `a_features.h5`."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from milrun.data.readers.assembly.cells import whole_number

_EXTENSIONS = (
    "svs|tiff?|ndpi|mrxs|scn|bif|vms|vmu|vsi|czi|svslide|i?syntax|i2syntax|qptiff|btf|tf2|tf8|kfb|sdpc|ome|zarr|"
    "dcm|dicom|nii|nrrd|mh[ad]|nd2|lif|lsm|png|jpe?g|jp2|bmp|gif|p[bgp]m|webp|heic|"
    "np[yz]|h5|h5ad|hdf5?|mat|pth?|pkl|pickle|safetensors|bin|rds|fcs|"
    "[ct]sv|txt|tab|dat|parquet|feather|xlsx?|json|geojson|xml|html?|pdf|docx?|md|"
    "wav|mp[34]|flac|ogg|m4a|avi|mov|mkv|webm|edf|sdf|mol2?|pdb|smi|fasta|gz|bz2|xz|zip"
)
_EXTENSION = re.compile(rf"(?<=.)\.({_EXTENSIONS})$", re.IGNORECASE)
_ENDINGS = re.compile(
    rf"(?<=.)(\.({_EXTENSIONS})|[_.-](features?(\.0)?|feats|embeddings?|patches|coords)){{1,4}}$"
)


def _without_extension(text: str) -> str:
    return _EXTENSION.sub("", text.replace("\\", "/").rstrip("/"))


def _stem(text: str) -> str:
    return _without_extension(text).rpartition("/")[2]


def _bare(text: str) -> str:
    return _ENDINGS.sub("", _stem(text).casefold())


_SPELLINGS: list[Callable[[str], str]] = [
    str,
    _without_extension,
    _stem,
    lambda text: _stem(text).casefold(),
    _bare,
]


def matched(listed: list[str], sought: list[str]) -> np.ndarray:
    """Each sought id's position in the list, or -1.

    Any ending that all ids on one side share may be absent on the other, as it tells none of them apart.
    """
    positions = _matched_by_spelling(listed, sought)
    if (positions < 0).all() and (stems := _without_shared_ending(sought)):
        positions = _matched_by_spelling(listed, stems)
    if (positions < 0).all() and (stems := _without_shared_ending(listed)):
        positions = _matched_by_spelling(stems, sought)
    return positions


def _matched_by_spelling(listed: list[str], sought: list[str]) -> np.ndarray:
    """A folder, an extension, the letter case or an ending such as `_features` may differ."""
    positions = np.full(len(sought), -1)
    for spelled in _SPELLINGS:
        if (positions >= 0).all():
            break
        used, keys = set(positions.tolist()), list(map(spelled, listed))
        # Of `12/2020` and `13/2020`, the first part is no folder that could be passed over.
        repeats = Counter(key for key, text in zip(keys, listed, strict=True) if "/" in text)
        lookup: dict[str, int] = {}
        for position, key in enumerate(keys):
            if key and position not in used:
                lookup[key] = -1 if key in lookup else position
        for index in np.flatnonzero(positions < 0):
            key = sought[index] if sought[index] in lookup else spelled(sought[index])
            if repeats[key] < 2:
                positions[index] = lookup.pop(key, -1)
    return positions


def _without_shared_ending(texts: list[str]) -> list[str] | None:
    """As `.left`, or the `/features` of a folder for each slide."""
    ending = re.search(r"[./][^\W\d_][^./]*$", max(texts, key=len, default=""))
    if ending is None or not all(text.endswith(ending[0]) for text in texts if text):
        return None
    return [text.removesuffix(ending[0]) for text in texts]


def pattern_of_starts(listed: list[str], sought: list[str]) -> str | None:
    """A pattern that cuts most of the sought ids down to listed ones, as from slides to their patients."""
    known = set(listed)
    starts = {id_: next((n for n in range(len(id_) - 1, 0, -1) if id_[:n] in known), 0) for id_ in sought}
    starts = {id_: n for id_, n in starts.items() if n and not id_[n - 1 : n + 1].isdigit()}
    if 2 * len(starts) <= len(sought):
        return None
    id_, length = next(iter(starts.items()))
    mark = re.escape(id_[length]).replace("\\-", "-")
    patterns = [f"^.{{{length}}}", f"^[^{mark}]+", f"^(.+){mark}", r"^\D*\d+"]

    def n_right(pattern: str) -> int:
        found = ((re.match(pattern, id_), n) for id_, n in starts.items())
        return sum(match is not None and match.end(match.lastindex or 0) == n for match, n in found)

    return max(patterns, key=n_right)


def are_numbered(ids: list[str]) -> bool:
    """Whether each id is a number, as `007.svs` is. Any column may hold those by chance."""
    return all(whole_number(_bare(text)) is not None for text in ids if text)
