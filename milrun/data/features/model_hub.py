"""Finding a pretrained model's files: in a folder, in the Hugging Face cache, or by downloading them."""

import hashlib
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from milrun.data.features.featurisers import FEATURISERS
from milrun.errors import MilrunError, import_extra
from milrun.text import one_line

# The ways in which milrun has run pretrained models. A stored model keeps the one that it was trained with.
# The first pools a text's tokens itself, whatever the model's settings, and sees only an image's centre.
FIRST_RECIPE, RECIPE = 1, 2

# Settings, vocabularies and safetensors weights. A repository's code and pickles are never fetched.
_WANTED = ["*.json", "*.txt", "*.model", "model*.safetensors"]
_LAYER_FOLDERS = "[0-9]_*/"  # of sentence-transformers
_OTHER_RUNTIMES = ["onnx/*", "openvino/*"]
_HUB_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>\w[\w.-]*))?", re.ASCII)


class NotOnThisMachine(LookupError):
    """A model is not in the cache, and was not to be downloaded."""


@dataclass(frozen=True)
class ModelFiles:
    """A pretrained model on this machine, and the recipe by which it is run.

    `name` is its name on the hub and `revision` its commit there, or else they are its folder and checksum.
    """

    name: str
    revision: str
    folder: Path
    recipe: int

    @classmethod
    def find(cls, embed: str, recipe: int = RECIPE, *, download: bool = True) -> Self:
        """`embed` is a folder, OWNER/NAME or OWNER/NAME@REVISION. A cached model needs no network.

        Without `download`, the files are whatever is in the cache, and only a checksum shows them complete.
        """
        folder = Path(os.path.expanduser(embed)).absolute()
        if os.path.isdir(folder):
            _check_weights(folder, embed, recipe)
            return cls(str(folder), _content_hash(folder, recipe), folder, recipe)
        if os.path.isabs(embed) and not download:
            raise NotOnThisMachine(embed)
        if not (parts := _HUB_NAME.fullmatch(embed)):
            raise MilrunError(
                f"embed cannot be {embed!r}. It is tfidf for text; one of {', '.join(FEATURISERS)} for "
                "images; the folder of a pretrained model; or its name on Hugging Face, such as "
                "sentence-transformers/all-MiniLM-L6-v2 for text or facebook/dinov2-small for images."
            )
        name, revision = parts["name"], parts["revision"]
        hub = import_extra("huggingface_hub", "embed", f"The pretrained model {name}")
        if download:
            _check_weights(folder := _complete_snapshot(hub, name, revision), embed, recipe)
        elif isinstance(config := hub.try_to_load_from_cache(name, "config.json", revision=revision), str):
            folder = Path(config).parent
        else:
            raise NotOnThisMachine(name)
        return cls(name, folder.name, folder, recipe)

    @property
    def checksum(self) -> str:
        """The same wherever the files lie. It differs between recipes, as the vectors do."""
        return self.revision if os.path.isabs(self.name) else _content_hash(self.folder, self.recipe)


def _complete_snapshot(hub: Any, name: str, revision: str | None) -> Path:
    wanted = [*_WANTED, f"{_LAYER_FOLDERS}model*.safetensors"]
    choice = {"revision": revision, "allow_patterns": wanted, "ignore_patterns": _OTHER_RUNTIMES}
    try:
        # Other programs cache single files. Only beside a list of all of them can the client miss any.
        hub.get_cached_repo_tree(name, revision=revision)
        return Path(hub.snapshot_download(name, local_files_only=True, **choice))
    except (OSError, hub.errors.CachedRepoTreeNotFoundError):
        print(f"Downloading {name} ...", file=sys.stderr, flush=True)
    try:
        folder = Path(hub.snapshot_download(name, **choice))
        # Without a network, the client gives what it has.
        hub.get_cached_repo_tree(name, revision=folder.name)
    except Exception as error:  # The hub's client passes on the errors of its HTTP library.
        cause = one_line(re.split(r"\n|\. ", str(error).strip())[0])[:200] or type(error).__name__
        fetch = f"hf download {name}{f' --revision {revision}' if revision else ''} --local-dir FOLDER"
        raise MilrunError(
            f"The pretrained model {name} is not known to be complete on this machine, and cannot be "
            f"downloaded ({cause}). Check its name. Or run `{fetch}` where there is a network, copy FOLDER "
            "here, and give it as embed."
        ) from error
    return folder


def _check_weights(folder: Path, embed: str, recipe: int) -> None:
    pickled_layers = [] if recipe == FIRST_RECIPE else folder.glob(f"{_LAYER_FOLDERS}pytorch_model.bin")
    weighted = [folder, *(path.parent for path in pickled_layers)]
    if not (folder / "config.json").is_file() or not all(any(f.glob("model*.safetensors")) for f in weighted):
        raise MilrunError(
            f"{embed} lacks config.json or model.safetensors. milrun reads no other form of weights, "
            "because a pickle such as pytorch_model.bin can run code."
        )


def _content_hash(folder: Path, recipe: int) -> str:
    if recipe == FIRST_RECIPE:
        digest, layers = hashlib.sha256(), ["1_Pooling/config.json"]
    else:
        digest, layers = hashlib.sha256(bytes([recipe])), [_LAYER_FOLDERS + pattern for pattern in _WANTED]
    for path in sorted(path for pattern in [*_WANTED, *layers] for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
