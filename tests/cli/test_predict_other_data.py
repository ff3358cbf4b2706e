"""`fit` and `predict` on text, images, several labels, slides, and with a user's own estimator."""

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import hamming_loss

from milrun import MilrunError, load_dataset, load_model, make_method, read_bags, save_model
from milrun.cli.main import main
from milrun.data import disk_bags
from milrun.data.features.embedding import Pretrained
from milrun.data.features.texts import TextFeatures
from milrun.text import rounded
from tests.conftest import needs

QUICK = "--method misvm-instance --no-tune"


def milrun(arguments, status=0):
    result = CliRunner().invoke(main, shlex.split(arguments), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def written(name):
    return pd.read_csv(f"predictions/{name}.csv", keep_default_na=False)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def text_model():
    rows = [
        (bag, bag % 2, text)
        for bag in range(8)
        for text in (f"came on day{bag}", "lid broke" if bag % 2 else "lid shines")
    ]
    table = pd.DataFrame(rows, columns=["bag", "label", "words"])
    table.to_csv("train.csv", index=False)
    assert "TF-IDF" in milrun(f"fit train.csv --text-column words {QUICK}").stdout
    return table


def test_new_text_is_described_by_the_training_words(text_model):
    texts = ['=the LID broke,\n"twice"', "unheard of", "lid shines"]
    pd.DataFrame({"words": texts, "bag": ["a", "a", "b"]}).to_csv("new.csv", index=False)
    milrun("predict model.milrun new.csv")
    peer = TfidfVectorizer(sublinear_tf=True).fit(text_model.words)
    expected = load_model("model.milrun").instance_scores([peer.transform(texts)])[0]
    expected[1] = 0  # a text without a known word is no evidence
    np.testing.assert_allclose(written("instances").score, expected, atol=1e-6)
    assert written("instances").text.tolist() == ["'" + texts[0], *texts[1:]]
    assert written("bags").label.tolist() == [1, 0]


def test_mistakes_with_a_model_of_text_are_named(text_model):
    text_model.rename(columns={"words": "said"}).to_csv("new.csv", index=False)
    assert "--text-column" in milrun("predict model.milrun new.csv", 2).stderr
    milrun("predict model.milrun new.csv --text-column said")
    assert "trained on text" in milrun("predict model.milrun train.csv --embed some/model", 2).stderr
    assert "has no text" in milrun("predict model.milrun gaussians", 2).stderr
    data = read_bags("train.csv", text_column="words")
    save_model(make_method("norm").fit(list(data.bags), data.y), "model.milrun")
    assert "does not record" in milrun("predict model.milrun train.csv --text-column words", 2).stderr


@pytest.mark.parametrize("data", ["photos", "arrays"])
def test_a_model_of_text_says_that_other_data_has_none(text_model, data):
    pixels = np.random.default_rng(0).integers(0, 256, (16, 16), dtype=np.uint8)
    Path("photos/bag").mkdir(parents=True)
    Image.fromarray(pixels).save("photos/bag/one.png")
    Path("arrays").mkdir()
    np.save("arrays/bag.npy", pixels)
    message = milrun(f"predict model.milrun {data}", 2).stderr
    assert f"{data} has no text, but the model was trained on text" in message
    assert "--text-column" not in message
    assert "Leave it out" in milrun(f"predict model.milrun {data} --text-column words", 2).stderr


def test_a_model_file_alone_never_starts_a_download(text_model, monkeypatch):
    needs(find_spec("huggingface_hub"), "needs the extra `embed`")
    asked = []

    for function in ("snapshot_download", "hf_hub_download"):
        monkeypatch.setattr(f"huggingface_hub.{function}", lambda name, **options: asked.append(name))
    model = load_model("model.milrun")
    model.extractor_ = TextFeatures(pretrained=Pretrained("some/model", "abc", "checksum"))
    save_model(model, "model.milrun")
    assert "--embed some/model to download" in milrun("predict model.milrun train.csv", 2).stderr
    assert asked == []


def test_a_model_of_tiles_finds_the_striped_one_in_a_new_image():
    random = np.random.default_rng(0)
    for number in range(9):
        pixels = random.integers(0, 256, (32, 48), dtype=np.uint8)
        if number % 2 == 0:
            top, left = 16 * (number % 4 // 2), 16 * (number % 3)
            pixels[top : top + 16, left : left + 16 : 2] = 255
        folder = Path("." if number == 8 else f"photos/{'ok' if number % 2 else 'defect'}")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    milrun(f"fit photos --tile 16 {QUICK}")
    milrun("predict model.milrun 8.png")
    instances = written("instances")
    assert instances[instances["rank"] == 1][["x", "y"]].values.tolist() == [[32, 0]]
    assert set(instances.image) == {str(Path("8.png").absolute())}
    assert "trained on tiles of 16" in milrun("predict model.milrun 8.png --tile 8").stderr
    assert "trained on" not in milrun("predict model.milrun 8.png --tile 16").stderr


def tagged(tags):
    """Each bag has an instance in the corner of each of its tags, and one in the middle."""
    random, corners = np.random.default_rng(len(tags)), {"ant": (5, 0), "bee": (0, 5), "cat": (-5, -5)}
    rows = [
        (bag, "|".join(own), tag, *random.normal(corners.get(tag, (0, 0)), 0.3))
        for bag, own in enumerate(tags)
        for tag in [*own, ""]
    ]
    return pd.DataFrame(rows, columns=["bag", "label", "instance_label", "width", "height"])


def test_several_labels_are_predicted_and_compared_by_name():
    tagged([["ant"], ["bee"], ["cat"], ["ant", "bee"], ["bee", "cat"], ["ant", "cat"]] * 3).to_csv(
        "train.csv", index=False
    )
    assert "ant, bee, cat" in milrun("fit train.csv --label-separator '|' --method milr").stdout
    new = tagged([["cat", "bee"], ["cat"], ["bee"], ["bee"]])
    new.loc[new.bag == 3, "label"] = "bee|cat|dog"
    new.to_csv("new.csv", index=False)
    result = milrun("predict model.milrun new.csv")
    bags, instances = written("bags"), written("instances")
    assert bags.label.tolist() == ["bee|cat", "cat", "bee", "bee"]
    assert bags.true_label.tolist() == ["bee|cat", "cat", "bee", "bee|cat"]
    present = bags[["has_ant", "has_bee", "has_cat"]].to_numpy()
    assert ((bags[["probability_ant", "probability_bee", "probability_cat"]] > 0.5) == present).all(axis=None)
    assert "does not know (dog)" in result.stderr
    loss = hamming_loss([[0, 1, 1], [0, 0, 1], [0, 1, 0], [0, 1, 1]], present)
    assert f"Hamming loss {rounded(loss, 3)}" in result.stdout
    assert "instance accuracy 1.000" in result.stdout
    assert instances.true_label.tolist() == new.instance_label.tolist()
    best = instances[["score_ant", "score_bee", "score_cat"]].idxmax(axis=1)
    assert best.tolist() == [f"score_{label}" for label in instances.label]


def test_a_model_from_python_keeps_its_label_names_or_says_that_it_has_none():
    tagged([["ant"], ["bee"], ["cat"], ["ant", "bee"], ["bee", "cat"]] * 3).to_csv("tags.csv", index=False)
    data = read_bags("tags.csv", label_separator="|")
    backwards = pd.DataFrame(data.y, columns=data.label_names)[["cat", "bee", "ant"]]
    save_model(make_method("milr").fit(data.bags, backwards), "model.milrun")
    milrun("predict model.milrun tags.csv --label-separator '|'")
    assert written("bags")[["has_ant", "has_bee", "has_cat"]].values.tolist() == data.y.tolist()
    save_model(make_method("milr").fit(data.bags, backwards.to_numpy()), "model.milrun")
    assert "not compared" in milrun("predict model.milrun tags.csv --label-separator '|'").stderr
    assert written("bags")[["has_2", "has_1", "has_0"]].values.tolist() == data.y.tolist()
    assert "true_label" not in written("bags")


def test_a_model_of_text_from_python_takes_new_text_by_its_extractor(text_model):
    train = read_bags("train.csv", text_column="words")
    model = make_method("misvm-instance").fit(train.bags, train.y)
    model.extractor_ = train.extractor
    save_model(model, "model.milrun")
    text_model[:4].to_csv("new.csv", index=False)
    new = read_bags("new.csv", text_column="words")
    milrun("predict model.milrun new.csv --text-column words")
    assert written("bags").label.tolist() == [0, 1]
    assert model.predict(train.extractor.transform(new.texts)).tolist() == [0, 1]
    with pytest.raises(MilrunError, match="a list of texts for each bag"):
        train.extractor.transform(["lid broke", "lid shines"])


def test_slides_on_disk_give_the_scores_of_slides_in_memory_with_positions(monkeypatch):
    data = load_dataset("gaussians")
    for number, (bag, label) in enumerate(zip(data.bags, data.y, strict=True)):
        (folder := Path("slides", "tumour" if label else "normal")).mkdir(parents=True, exist_ok=True)
        coords = np.column_stack([256 * np.arange(len(bag)), np.full(len(bag), number)])
        np.savez(folder / f"s{number}.npz", features=bag, coords=coords)
    milrun("fit slides --method milr --no-tune")
    milrun("predict model.milrun slides")
    in_memory = written("instances")
    monkeypatch.setattr(disk_bags, "MOST_SMALL_INSTANCES", 0)
    milrun("predict model.milrun slides")
    instances = written("instances")
    np.testing.assert_allclose(instances.score, in_memory.score, atol=1e-5)
    assert instances.bag_id.tolist() == [f"s{y}" for y in instances.y]
    places = [f"{x}_{y}" for x, y in zip(instances.x, instances.y, strict=True)]
    assert instances.instance_id.tolist() == in_memory.instance_id.tolist() == places
    assert written("bags").top_instance.tolist() == instances.instance_id[instances["rank"] == 1].tolist()
    assert instances.x.tolist() == (256 * instances.groupby("bag_id").cumcount()).tolist()


def test_the_probability_is_that_of_the_positive_class():
    data = load_dataset("gaussians")
    model = make_method("milr").fit(data.bags, np.where(data.y, "musk", "non-musk"))
    save_model(model, "model.milrun")
    milrun("predict model.milrun gaussians")
    np.testing.assert_allclose(written("bags").probability, model.predict_proba(data.bags)[:, 0])


OWN = """
from pathlib import Path
import numpy as np
from sklearn.linear_model import LogisticRegression

Path("imported").touch()

class Extremes:
    def __init__(self, C=1.0):
        self.C = C

    def pooled(self, bags):
        return [np.r_[bag.max(axis=0), bag.min(axis=0)] for bag in bags]

    def fit(self, bags, y):
        self.linear_ = LogisticRegression(C=self.C).fit(self.pooled(bags), y)
        return self

    def predict(self, bags):
        return self.linear_.predict(self.pooled(bags))

    def decision_function(self, bags):
        return self.linear_.decision_function(self.pooled(bags))

class Bare:
    def fit(self, bags, y):
        return self

    def predict(self, bags):
        return [int(bag[0, 0] > 0) for bag in bags]

    def instance_scores(self, bags):
        return [bag[:, 0] for bag in bags]

class Closure(Bare):
    def fit(self, bags, y):
        self.rule_ = lambda bag: bag[:, 0]
"""


@pytest.fixture
def own_module():
    needs(find_spec("skops"), "needs the extra `skops`")
    Path("mine.py").write_text(OWN)
    yield
    sys.modules.pop("mine", None)


def test_an_own_estimator_loads_only_when_it_is_named(own_module):
    shown = milrun("fit gaussians --method mine.Extremes --grid C=1e-9,10").stdout
    assert "--trust mine.Extremes" in shown
    data = load_dataset("gaussians")
    extremes = sys.modules.pop("mine").Extremes
    Path("imported").unlink()
    for flags in ("", "--trust mine.Bare"):
        assert "--trust mine.Extremes" in milrun(f"predict model.milrun gaussians {flags}", 2).stderr
    assert not Path("imported").exists()
    milrun("predict model.milrun gaussians --trust mine.Extremes")
    chosen = load_model("model.milrun", trust=["mine.Extremes"]).best_params_
    assert f"C={chosen['C']:g}" in shown
    expected = extremes(**chosen).fit(data.bags, data.y).decision_function(data.bags)
    np.testing.assert_allclose(written("bags").score, expected)
    Path("mine.py").unlink()
    del sys.modules["mine"]
    assert "cannot be imported" in milrun("predict model.milrun gaussians --trust mine.Extremes", 2).stderr


def test_an_own_estimator_needs_only_fit_and_predict(own_module):
    milrun("fit gaussians --method mine:Bare")
    milrun("predict model.milrun gaussians --trust mine.Bare")
    bags = load_dataset("gaussians").bags
    assert written("bags").score.tolist() == [np.sign(bag[0, 0]) for bag in bags]
    np.testing.assert_allclose(written("instances").score, np.concatenate(bags)[:, 0])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method mine.Closure", "cannot be saved without a pickle"),
        ("--method mine.Extremes --param D=1", "no parameter 'D'"),
        ("--method yours.Extremes", "Cannot import"),
        ("--method milds --use-instance-labels", "cannot learn from instance labels"),
    ],
)
def test_what_cannot_be_trained_or_saved_leaves_no_file(flags, message, own_module):
    assert message in milrun(f"fit gaussians {flags}", 2).stderr
    assert not Path("model.milrun").exists()
