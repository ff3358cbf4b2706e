"""Running a pretrained network of transformers or timm on a batch of images."""

import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from PIL import Image

from milrun.data.features.model_hub import FIRST_RECIPE, ModelFiles
from milrun.data.features.networks import (
    NO_CODE,
    Encoder,
    import_transformers,
    loaded_network,
    running,
    setting,
)
from milrun.errors import MilrunError, import_extra
from milrun.text import one_line

_ENLARGEMENT = 2  # of a small picture
_USUAL_STRIDE = 32


@dataclass
class _Network:
    """`run` takes a batch of colours from 0 to 1, times the matrix `mixing`, plus `black`."""

    run: Callable[[Any], Any]
    size: tuple[int, int]
    patch: Any
    resampling: Image.Resampling
    mixing: np.ndarray
    black: np.ndarray


@contextmanager
def image_encoder(files: ModelFiles, side: int | None = None) -> Iterator[Encoder]:
    """An image's vector is the network's pooled output, or else that of its class token.

    The network sees the whole image. Images of about `side` pixels are enlarged twofold at most, if it can
    take that size: its cost grows with the pixels, and enlarging adds no detail.
    """
    with running(files, "images") as device:
        if files.recipe == FIRST_RECIPE:
            _, processor, run = _with_processor(files, device)
            yield lambda images: run(**processor(images, return_tensors="pt").to(device)).cpu().numpy()
            return
        network = (_of_timm if setting(files, "config.json", "pretrained_cfg") else _of_transformers)(
            files, device
        )

        def at_size(size: tuple[int, int], images: list[Image.Image]) -> np.ndarray:
            colours = np.array([image.resize(size, network.resampling) for image in images]) / 255
            pixels = np.moveaxis(colours @ network.mixing + network.black, -1, 1).astype(
                np.float32, order="C"
            )
            return network.run(import_module("torch").from_numpy(pixels).to(device)).cpu().numpy()

        stride = int(np.max(network.patch or _USUAL_STRIDE))
        small = stride * math.ceil(_ENLARGEMENT * (side or max(network.size)) / stride)
        size = (min(small, network.size[0]), min(small, network.size[1]))
        try:
            at_size(size, [Image.new("RGB", size)])
        except (ValueError, AssertionError, RuntimeError):  # This network takes one size only.
            size = network.size
        yield lambda images: at_size(size, images)


def _with_processor(files: ModelFiles, device: str) -> tuple[Any, Any, Callable[..., Any]]:
    transformers = import_transformers(f"The pretrained model {files.name}")
    network, has_pooler = loaded_network(transformers.AutoModel, files, "images")
    processor = transformers.AutoImageProcessor.from_pretrained(files.folder, backend="pil", **NO_CODE)

    def run(**inputs: Any) -> Any:
        output = network(**inputs)
        pooled = output.get("pooler_output") if has_pooler else None
        return output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)

    return network.to(device), processor, run


def _of_transformers(files: ModelFiles, device: str) -> _Network:
    network, processor, run = _with_processor(files, device)
    # Each kind of processor names its settings differently, so they are read off its work on flat colours.
    flats = [Image.new("RGB", (256, 256), colour) for colour in ("black", "red", "lime", "blue")]
    pixels = processor(flats, return_tensors="pt")["pixel_values"].numpy()
    height, width = pixels.shape[2:]
    black, *primaries = pixels[:, :, height // 2, width // 2]
    can_adapt = "interpolate_pos_encoding" in inspect.signature(network.forward).parameters

    def at_any_size(batch: Any) -> Any:
        adapts = can_adapt and batch.shape[2:] != (height, width)
        return run(pixel_values=batch, **{"interpolate_pos_encoding": True} if adapts else {})

    patch = getattr(network.config, "patch_size", None)
    resampling = Image.Resampling(int(getattr(processor, "resample", None) or Image.Resampling.BICUBIC))
    return _Network(at_any_size, (width, height), patch, resampling, np.array(primaries) - black, black)


def _of_timm(files: ModelFiles, device: str) -> _Network:
    purpose = f"The pretrained model {files.name}"
    try:
        timm = import_extra("timm", "embed", purpose)
    except RuntimeError as error:
        raise MilrunError(
            f"{purpose} needs timm, and so a torchvision that was built for this torch ({one_line(error)}). "
            "Install the two together, from the same source."
        ) from error
    # Left to load the weights itself, timm only logs those that it has no place for.
    network = timm.create_model(f"local-dir:{files.folder}", pretrained=False, num_classes=0)
    misfits = timm.models.load_checkpoint(network, str(files.folder / "model.safetensors"), strict=False)
    heads = tuple(f"{name}." for name in np.ravel(network.pretrained_cfg.get("classifier") or "head"))
    if odd := [key for keys in misfits for key in keys if not key.startswith(heads)]:
        raise MilrunError(
            f"{purpose} and the network in its config.json differ in {min(odd)}, so its vectors would be "
            "wrong. In a copy of that file, add the arguments that its makers give to timm, as in "
            '"model_args": {"init_values": 1e-5}.'
        )
    settings = timm.data.resolve_model_data_config(network)
    _, height, width = settings["input_size"]
    patch = getattr(getattr(network, "patch_embed", None), "patch_size", None)
    mean, spread = np.array(settings["mean"]), np.array(settings["std"])
    resampling = Image.Resampling[settings["interpolation"].upper()]
    return _Network(
        network.eval().to(device), (width, height), patch, resampling, np.eye(3) / spread, -mean / spread
    )
