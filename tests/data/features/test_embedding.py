"""Most cases use tiny networks with random weights, saved to a folder. Two use the models of the manual."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from milrun.data.features import texts
from milrun.data.features.embedding import Pretrained
from milrun.data.features.images import ImageFeatures
from milrun.data.features.model_hub import FIRST_RECIPE, ModelFiles
from milrun.data.features.texts import TextFeatures
from milrun.errors import MilrunError
from tests.conftest import ROOT, needs

pytestmark = pytest.mark.usefixtures("empty_cache")

SENTENCES = ["the lid broke", "", "nice " * 14, "很差", "the lid broke"]
SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}


def save_text_model(transformers, folder, seed=0):
    transformers.set_seed(seed)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "lid", "broke", "nice"]
    tokenizer = transformers.BertTokenizer({word: at for at, word in enumerate(words)}, model_max_length=16)
    network = transformers.BertModel(
        transformers.BertConfig(vocab_size=9, max_position_embeddings=16, **SIZES)
    )
    for part in (tokenizer, network):
        part.save_pretrained(folder)
    return tokenizer, network.eval()


def embedded(folder, sentences=SENTENCES):
    return TextFeatures(pretrained=Pretrained.find(str(folder))).transform([sentences])[0]


def test_a_batch_gives_each_texts_own_mean_token(transformers, tmp_path):
    tokenizer, network = save_text_model(transformers, tmp_path / "model")
    for text, vector in zip(SENTENCES, embedded(tmp_path / "model"), strict=True):
        tokens = network(**tokenizer(text, truncation=True, return_tensors="pt")).last_hidden_state
        mean = tokens[0].mean(0).detach().numpy()
        np.testing.assert_allclose(vector, bool(text) * mean / np.linalg.norm(mean), atol=1e-5)


def test_a_models_own_pooling_prompt_and_layers_are_used(transformers):
    import torch
    from safetensors.torch import load_file

    folder = ROOT / "tests/stored/version-2/extractors/networks/texts"
    batch = transformers.AutoTokenizer.from_pretrained(folder)("nice the lid broke", return_tensors="pt")
    tokens = transformers.AutoModel.from_pretrained(folder)(**batch).last_hidden_state[0].detach()
    dense = load_file(folder / "2_Dense/model.safetensors")
    vector = torch.tanh(dense["linear.weight"] @ tokens.max(0).values + dense["linear.bias"])
    np.testing.assert_allclose(embedded(folder, ["the lid broke"])[0], vector / vector.norm(), atol=1e-5)


def test_the_end_of_a_long_text_counts(transformers, tmp_path):
    save_text_model(transformers, tmp_path / "model")
    start, end = "nice " * 12, "the lid " * 7
    whole, *halves = embedded(tmp_path / "model", [start + " " * 4 + end, start, end])
    np.testing.assert_allclose(whole, sum(halves) / np.linalg.norm(sum(halves)), atol=1e-5)


def test_weights_that_would_go_unused_are_refused_but_a_tasks_head_is_not(transformers, tmp_path):
    save_text_model(transformers, model := tmp_path / "model")
    config = transformers.BertConfig.from_pretrained(model, num_hidden_layers=2)
    transformers.BertForMaskedLM(config).save_pretrained(model)
    assert embedded(model).shape == (5, 8)
    transformers.BertConfig.from_pretrained(model, num_hidden_layers=1).save_pretrained(model)
    with pytest.raises(MilrunError, match=r"no place for, such as encoder\.layer\.1"):
        embedded(model)


def test_the_cache_follows_content_and_revision(transformers, tmp_path, empty_cache, capsys, monkeypatch):
    save_text_model(transformers, model := tmp_path / "model")
    first = embedded(model)
    assert "Embedding 4 texts" in capsys.readouterr().err
    embedded(model, [*SENTENCES, "nice lid"])
    assert "Embedding 1 texts" in capsys.readouterr().err
    with monkeypatch.context() as patch:
        patch.setattr(texts, "text_encoder", None)
        np.testing.assert_array_equal(embedded(model, SENTENCES[::-1]), first[::-1])
    (database,) = (empty_cache / "embeddings").iterdir()
    for damaged in (database.read_bytes().replace(first[0].astype("<f4").tobytes(), bytes(32)), b"junk" * 99):
        database.write_bytes(damaged)
        np.testing.assert_allclose(embedded(model), first, atol=1e-6)
    monkeypatch.setenv("MILRUN_CACHE", str(model / "config.json"))
    np.testing.assert_allclose(embedded(model), first, atol=1e-6)
    monkeypatch.setenv("MILRUN_CACHE", str(empty_cache))
    save_text_model(transformers, model, seed=1)
    assert not np.allclose(embedded(model), first)


def test_a_recorded_model_is_found_again_only_with_the_same_files(transformers, tmp_path):
    save_text_model(transformers, tmp_path / "model")
    recorded = Pretrained.find(str(tmp_path / "model"))
    shutil.move(tmp_path / "model", tmp_path / "moved")
    with pytest.raises(MilrunError, match="Give --embed FOLDER"):
        recorded.located()
    assert recorded.located(str(tmp_path / "moved")).checksum == recorded.checksum
    save_text_model(transformers, tmp_path / "model", seed=1)
    with pytest.raises(MilrunError, match="differ"):
        recorded.located()


@pytest.fixture
def downloads(transformers, tmp_path, monkeypatch):
    """Those that are asked of a hub that cannot be reached, with an empty cache of models."""
    import huggingface_hub

    asked, download = [], huggingface_hub.snapshot_download

    def without_network(name, local_files_only=False, **options):
        if not local_files_only:
            asked.append((name, options["revision"]))
        return download(name, local_files_only=True, **options)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.snapshot_download", without_network)
    return asked


def test_only_the_users_own_word_starts_a_download(downloads):
    recorded = Pretrained("some/model", "abc", "checksum")
    with pytest.raises(MilrunError, match="Give --embed some/model to download it"):
        recorded.located()
    assert downloads == []
    with pytest.raises(MilrunError, match="hf download some/model --revision abc --local-dir FOLDER"):
        recorded.located("some/model")
    assert downloads == [("some/model", "abc")]


def test_a_partly_cached_model_is_not_taken_as_complete(transformers, downloads, tmp_path):
    commit, stored = "a" * 40, tmp_path / "hub/models--some--model"
    shutil.copytree(ROOT / "tests/stored/version-2/extractors/networks/texts", stored / "snapshots" / commit)
    recorded = Pretrained("some/model", commit, Pretrained.find(str(stored / "snapshots" / commit)).checksum)
    assert recorded.located() == recorded
    shutil.rmtree(stored / "snapshots" / commit / "2_Dense")
    with pytest.raises(MilrunError, match="only in part"):
        recorded.located()
    with pytest.raises(MilrunError, match="not known to be complete"):
        Pretrained.find(f"some/model@{commit}")
    assert downloads == [("some/model", commit)]


def test_a_models_own_code_and_pickles_are_refused(transformers, tmp_path):
    save_text_model(transformers, model := tmp_path / "model")
    (model / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((model / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (model / "config.json").write_text(json.dumps(config))
    with pytest.raises(MilrunError, match="code of its own"):
        embedded(model)
    assert not (tmp_path / "ran").exists()
    (model / "model.safetensors").rename(model / "pytorch_model.bin")
    with pytest.raises(MilrunError, match="pickle"):
        embedded(model)


def test_tiles_get_the_class_token_where_the_pooler_is_untrained(transformers, tmp_path):
    import torch

    config = transformers.ViTConfig(image_size=16, patch_size=8, **SIZES)
    network = transformers.ViTModel(config, add_pooling_layer=False).eval()
    network.save_pretrained(model := tmp_path / "model")
    settings = {"image_processor_type": "ViTImageProcessor", "size": 16, "do_normalize": False}
    (model / "preprocessor_config.json").write_text(json.dumps(settings))
    pixels = np.random.default_rng(0).integers(0, 256, (16, 32, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "two.png")
    right = torch.tensor(pixels[None, :, 16:] / 255, dtype=torch.float32).permute(0, 3, 1, 2)
    found = ImageFeatures.fit([tmp_path / "two.png"], str(model), 16).transform([tmp_path / "two.png"])
    np.testing.assert_allclose(found[1], network(right).last_hidden_state[0, 0].detach(), atol=1e-5)
    with pytest.raises(MilrunError, match="not a model of text"):
        embedded(model)


def test_the_network_sees_the_whole_picture_and_old_vectors_are_not_reused(transformers, tmp_path):
    import torch

    folder = ROOT / "tests/stored/version-2/extractors/networks/images"  # Its processor crops 20 to 16.
    pixels = np.random.default_rng(0).integers(0, 256, (16, 16, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(path := tmp_path / "one.png")
    extractor = ImageFeatures.fit([path], str(folder))
    files = ModelFiles.find(str(folder), FIRST_RECIPE)
    earlier = Pretrained(files.name, files.revision, files.checksum, FIRST_RECIPE)
    cropped = replace(extractor, pretrained=earlier).transform([path])
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    whole = torch.tensor((pixels / 255 - processor.image_mean) / processor.image_std).float()
    tokens = transformers.AutoModel.from_pretrained(folder)(whole[None].permute(0, 3, 1, 2)).last_hidden_state
    np.testing.assert_allclose(extractor.transform([path])[0], tokens[0, 0].detach(), atol=1e-4)
    assert not np.allclose(cropped[0], tokens[0, 0].detach(), atol=0.01)


@pytest.mark.parametrize(("side", "seen"), [(7, 16), (27, 56), (100, 64)])
def test_a_small_picture_is_enlarged_only_twofold(side, seen, transformers, tmp_path, monkeypatch):
    config = transformers.ViTConfig(image_size=64, patch_size=8, **SIZES)
    transformers.ViTModel(config).save_pretrained(model := tmp_path / "model")
    (model / "preprocessor_config.json").write_text(
        '{"image_processor_type": "ViTImageProcessor", "size": 64}'
    )
    Image.new("RGB", (side, side)).save(path := tmp_path / "one.png")
    layer, shapes = transformers.models.vit.modeling_vit.ViTPatchEmbeddings, []
    forward = layer.forward
    monkeypatch.setattr(
        layer,
        "forward",
        lambda self, x, *rest, **options: shapes.append(x.shape) or forward(self, x, *rest, **options),
    )
    ImageFeatures.fit([path], str(model)).transform([path])
    assert shapes[-1] == (1, 3, seen, seen)


TIMM_CHECK = """
import sys, numpy as np, pytest, torch
try:
    import torchvision
except RuntimeError:  # It was built for another torch. timm needs none of its compiled operators.
    for name in ("nms", "qnms"):
        torch.library.define(f"torchvision::{name}", "(Tensor dets, Tensor scores, float limit) -> Tensor")
    for name in [name for name in sys.modules if name.startswith("torchvision")]:
        del sys.modules[name]
import json, pathlib, timm
from PIL import Image
from safetensors.torch import save_file
from milrun.data.features.images import ImageFeatures

pixels = np.random.default_rng(0).integers(0, 256, (160, 160, 3), dtype=np.uint8)
Image.fromarray(pixels).save("one.png")
network = timm.create_model("test_vit", init_values=0.5).eval()
save_file(network.state_dict(), "model.safetensors")
settings = {"input_size": [3, 160, 160], "mean": [0.1, 0.2, 0.3], "std": [0.4, 0.5, 0.6]}
config = {"architecture": "test_vit", "pretrained_cfg": settings | {"fixed_input_size": True}}
pathlib.Path("config.json").write_text(json.dumps(config))
with pytest.raises(ValueError, match="ls1.gamma.*model_args"):
    ImageFeatures.fit(["one.png"], ".").transform(["one.png"])
pathlib.Path("config.json").write_text(json.dumps(config | {"model_args": {"init_values": 1.0}}))
batch = torch.tensor((pixels / 255 - settings["mean"]) / settings["std"]).float().permute(2, 0, 1)[None]
expected = network.forward_head(network.forward_features(batch), pre_logits=True).detach()
np.testing.assert_allclose(ImageFeatures.fit(["one.png"], ".").transform(["one.png"]), expected, atol=1e-4)
"""


def test_a_model_of_timm_gives_its_own_vectors_unless_weights_would_go_unused(tmp_path):
    needs(find_spec("timm"), "needs the extra `embed`")
    done = subprocess.run([sys.executable, "-c", TIMM_CHECK], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_without_the_extra_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(MilrunError, match=r"-m pip install .*'sentence-transformers>="):
        Pretrained.find("some/model")


def from_the_hub(name):
    try:
        return Pretrained.find(name)
    except MilrunError as error:
        needs(False, str(error))


def test_minilm_knows_a_paraphrase(transformers):
    extractor = TextFeatures(pretrained=from_the_hub("sentence-transformers/all-MiniLM-L6-v2"))
    (rows,) = extractor.transform(
        [["The room was filthy.", "Our bedroom was very dirty.", "We came by train."]]
    )
    assert rows.shape == (3, 384)
    assert rows[0] @ rows[1] > 0.6 > 0.3 > rows[0] @ rows[2]


def test_dinov2_knows_stripes_from_noise(transformers, tmp_path):
    stripes = 255 * (np.indices((64, 64))[1] // 4 % 2)
    for number, pixels in enumerate(
        [stripes, 255 - stripes, np.random.default_rng(0).integers(0, 256, (64, 64))]
    ):
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"{number}.png")
    rows = ImageFeatures(from_the_hub("facebook/dinov2-small")).transform(sorted(tmp_path.glob("*.png")))
    assert rows.shape == (3, 384)
    assert 2 * np.linalg.norm(rows[0] - rows[1]) < np.linalg.norm(rows[0] - rows[2])
