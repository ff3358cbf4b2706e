"""Loading a pretrained network, and running one on texts. Only architectures that the libraries have."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import numpy as np

from milrun.data.features.model_hub import FIRST_RECIPE, ModelFiles
from milrun.errors import MilrunError, import_extra
from milrun.text import one_line

Encoder = Callable[[list[Any]], np.ndarray]

NO_CODE = {"trust_remote_code": False, "local_files_only": True}
# The default attention is asked for, or config.json could name a kernel to download and run.
_LOADING = {"use_safetensors": True, "attn_implementation": None, "dtype": "float32"}
_IDLE_WEIGHTS = re.compile(r"pooler|mask_token|position_ids")  # They have no part in a vector.
_MOST_TOKENS = 512


@contextmanager
def text_encoder(files: ModelFiles) -> Iterator[Encoder]:
    """A text's vector is that of sentence-transformers, at unit length. A long text's is its parts' mean."""
    with running(files, "text") as device:
        transformers = import_transformers(f"The pretrained model {files.name}")
        if files.recipe == FIRST_RECIPE:
            yield _pooling_tokens(files, transformers, device)
            return
        library = import_extra("sentence_transformers", "embed", f"The pretrained model {files.name}")
        config = transformers.AutoConfig.from_pretrained(files.folder, **NO_CODE)
        # A network of an encoder and a decoder may have been saved without the decoder.
        is_half = config.is_encoder_decoder or type(config) not in transformers.MODEL_MAPPING
        loaded_network(
            transformers.AutoModelForTextEncoding if is_half else transformers.AutoModel, files, "text"
        )
        model = library.SentenceTransformer(
            str(files.folder), device=device, model_kwargs=dict(_LOADING), **NO_CODE
        )
        prompt = model.prompts.get(model.default_prompt_name) or ""

        def fits(text: str) -> bool:
            return len(model.tokenizer(prompt + text)["input_ids"]) <= model.max_seq_length

        def encode(texts: list[str]) -> np.ndarray:
            parts = [_fitting_parts(text, fits) for text in texts]
            flat = [part for of_text in parts for part in of_text]
            vectors = model.encode(flat, normalize_embeddings=True, show_progress_bar=False)
            sums = np.add.reduceat(vectors, np.cumsum([0, *map(len, parts[:-1])]))
            return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(min=1e-12)

        yield encode


def _fitting_parts(text: str, fits: Callable[[str], bool]) -> list[str]:
    """The text, halved between words until the network can see all of each part."""
    if len(text) < 2 or fits(text):
        return [text]
    middle = len(text) // 2
    cut = space if (space := text.rfind(" ", middle // 2, middle + 1)) > 0 else middle
    return _fitting_parts(text[:cut], fits) + _fitting_parts(text[cut:], fits)


def _pooling_tokens(files: ModelFiles, transformers: Any, device: str) -> Encoder:
    """The first recipe: the mean of a text's first tokens, or the very first if the model says so."""
    network = loaded_network(transformers.AutoModel, files, "text")[0].to(device)
    tokenizer = transformers.AutoTokenizer.from_pretrained(files.folder, **NO_CODE)
    longest = setting(files, "sentence_bert_config.json", "max_seq_length")
    longest = longest or min(tokenizer.model_max_length, _MOST_TOKENS)
    first_token = setting(files, "1_Pooling/config.json", "pooling_mode_cls_token")

    def encode(texts: list[str]) -> np.ndarray:
        batch = tokenizer(texts, padding=True, truncation=True, max_length=longest, return_tensors="pt")
        tokens = network(**batch.to(device)).last_hidden_state
        pooled = tokens[:, 0] if first_token else (tokens * batch["attention_mask"][..., None]).sum(1)
        return (pooled / pooled.norm(dim=1, keepdim=True).clamp(min=1e-12)).cpu().numpy()

    return encode


def loaded_network(kind: Any, files: ModelFiles, inputs: str) -> tuple[Any, bool]:
    """The network, and whether its pooler is trained. Its layers and the file's weights must match."""
    purpose = f"The pretrained model {files.name}"
    network, report = kind.from_pretrained(files.folder, output_loading_info=True, **_LOADING, **NO_CODE)
    if (network.main_input_name == "pixel_values") != (inputs == "images"):
        raise MilrunError(f"{purpose} is not a model of {inputs}.")
    if untrained := [key for key in report["missing_keys"] if "pooler" not in key]:
        raise MilrunError(f"{purpose} has no weights for {min(untrained)}.")
    unexpected = (key.removeprefix(f"{network.base_model_prefix}.") for key in report["unexpected_keys"])
    # Weights beside the network's own parts are the head of the task that it was trained on.
    inside = [key for key in unexpected if key.partition(".")[0] in dict(network.named_children())]
    if (unused := [key for key in inside if not _IDLE_WEIGHTS.search(key)]) and files.recipe != FIRST_RECIPE:
        raise MilrunError(
            f"{purpose} has weights that the network in its config.json has no place for, such as "
            f"{min(unused)}, so its vectors would be wrong."
        )
    return network, not report["missing_keys"]


def import_transformers(purpose: str) -> Any:
    try:
        import_module("torchvision")
    except ImportError:
        pass
    except RuntimeError:
        # It was built for another torch. Only timm needs it, but transformers would fail on finding it.
        sys.modules["torchvision"] = None  # type: ignore[assignment]
    transformers = import_extra("transformers", "embed", purpose)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@contextmanager
def running(files: ModelFiles, inputs: str) -> Iterator[str]:
    """Give the device to run on, and word the libraries' errors for people."""
    purpose = f"The pretrained model {files.name}"
    torch = import_extra("torch", "embed", purpose)
    try:
        with torch.no_grad():
            yield "cuda" if torch.cuda.is_available() else "cpu"
    except (MilrunError, MemoryError):
        raise
    except Exception as error:  # A model that does not fit shows as any error of these libraries.
        if _names_own_code(files):
            raise MilrunError(f"{purpose} needs code of its own, which milrun never runs.") from error
        raise MilrunError(f"{purpose} cannot embed {inputs}: {one_line(error).strip()[:300]}") from error


def _names_own_code(files: ModelFiles) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return any(setting(files, path.name, "auto_map") for path in files.folder.glob("*config.json"))
    return False


def setting(files: ModelFiles, name: str, key: str) -> Any:
    path = files.folder / name
    return json.loads(path.read_bytes()).get(key) if path.is_file() else None
