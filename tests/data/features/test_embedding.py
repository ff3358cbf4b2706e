"""Most cases use tiny networks with random weights, saved to a folder. Two use the models of the manual."""

import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from milrun.data.features import texts
from milrun.data.features.embedding import Pretrained
from milrun.data.features.images import ImageFeatures
from milrun.data.features.texts import TextFeatures
from milrun.errors import MilrunError
from tests.conftest import needs

pytestmark = pytest.mark.usefixtures("empty_cache")

SENTENCES = ["the lid broke", "", "nice " * 40, "很差", "the lid broke"]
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
        np.testing.assert_allclose(vector, mean / np.linalg.norm(mean), atol=1e-5)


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


def test_only_the_users_own_word_starts_a_download(transformers, monkeypatch):
    downloads = []

    def no_network(name, local_files_only=False, **options):
        if not local_files_only:
            downloads.append((name, options["revision"]))
        raise FileNotFoundError("no route")

    monkeypatch.setattr("huggingface_hub.snapshot_download", no_network)
    recorded = Pretrained("some/model", "abc", "checksum")
    with pytest.raises(MilrunError, match="Give --embed some/model to download it"):
        recorded.located()
    assert downloads == []
    with pytest.raises(MilrunError, match="hf download some/model --revision abc --local-dir FOLDER"):
        recorded.located("some/model")
    assert downloads == [("some/model", "abc")]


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


def test_without_the_extra_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(MilrunError, match=r"pip install '\.\[embed\]'"):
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
