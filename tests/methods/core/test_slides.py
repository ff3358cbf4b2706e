"""Fitting and scoring bags that stay on disk."""

import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.slides_data import synthetic_slides, write_slides
from milrun import MilrunError, load_model, make_method, read_bags, save_model
from milrun.data import disk_bags, groups
from milrun.data.disk_bags import DiskBag, loaded
from milrun.errors import MilrunWarning
from milrun.evaluation.search import search
from milrun.methods.core.catalogue import method_class
from milrun.methods.core.slides import shortlist, streamed
from milrun.methods.core.slides.shortlist import Shortlist
from milrun.methods.core.sweep import Sweep
from milrun.numerics import memory
from tests.conftest import classifier_ids, needs_extra_of

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")
STREAMING = [each for each in classifier_ids() if method_class(each).out_of_core]
SHORTLISTING = [each for each in STREAMING if method_class(each).out_of_core == "shortlist"]


def on_disk(folder, slides):
    write_slides(folder, slides)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk_bags, "MOST_SMALL_INSTANCES", 0)
        return read_bags(folder)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return on_disk(
        tmp_path_factory.mktemp("slides") / "all", synthetic_slides(range(40), 300, 96, contrast=7)
    )


@pytest.fixture(scope="module")
def train(data):
    return data.subset(range(28))


@pytest.fixture(scope="module")
def test(data):
    return data.subset(range(28, 40))


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that were read whole."""
    names, read = [], DiskBag.read

    def counted(bag, rows=None):
        names.extend([bag.path.stem] * (rows is None))
        return read(bag, rows)

    monkeypatch.setattr(DiskBag, "read", counted)
    return names


@pytest.fixture(autouse=True)
def short_lists(monkeypatch):
    monkeypatch.setattr(shortlist, "LONGEST", 24)
    # So that these few small bags count as slides.
    monkeypatch.setattr(disk_bags, "MOST_SMALL_INSTANCES", 0)
    monkeypatch.setattr(groups, "_MOST_VALUES", 0)


def quick(method_id):
    kind = method_class(method_id)
    needs_extra_of(kind)
    return make_method(
        method_id, random_state=0, **({"min_epochs": 1, "max_epochs": 2} if kind.extra else {})
    )


@pytest.mark.parametrize("method_id", SHORTLISTING)
def test_a_lesion_that_pca_would_drop_is_found(train, test, method_id, tmp_path):
    model = quick(method_id).fit(train.bags, train.y)
    decisions = model.decision_function(test.bags)
    assert model.n_features_in_ == 96
    assert roc_auc_score(test.y, decisions) >= 0.95
    if model.scores_instances:
        truth, scores = np.concatenate(test.instance_labels), np.concatenate(model.instance_scores(test.bags))
        assert average_precision_score(truth, scores) > 0.9
    save_model(model, tmp_path / "model")
    assert np.array_equal(load_model(tmp_path / "model").decision_function(loaded(test.bags)), decisions)


def test_a_few_slides_get_no_more_centres_than_many(train):
    def n_centres(max_exact):
        model = quick("witness").set_params(max_exact=max_exact).fit(train.bags, train.y)
        return len(model.evidence_.centres)

    assert [n_centres(None), n_centres(3000), n_centres(300)] == [28 * 24, 600, 300]


@pytest.mark.parametrize("method_id", sorted(set(STREAMING) - set(SHORTLISTING)))
def test_reading_whole_slides_equals_loading_them(data, method_id, monkeypatch):
    few = data.subset(range(10))  # so few that the samples for scaling and codebooks hold every patch

    def outputs():
        model, new = quick(method_id).fit(few.bags, few.y), data.bags[10:14]
        scores = model.instance_scores(new) if model.scores_instances else []
        return np.concatenate([model.decision_function(new), *scores])

    one_at_a_time = outputs()
    monkeypatch.setattr(streamed, "_SLIDE", 10**6)
    assert one_at_a_time == pytest.approx(outputs(), abs=1e-3)


@pytest.mark.parametrize("slide_size", [100, 10**6], ids=["streamed", "loaded"])
@pytest.mark.parametrize("method_id", ["milr", "simple-mi", "auto"])
def test_where_the_bags_lie_changes_no_score(data, method_id, slide_size, monkeypatch):
    monkeypatch.setattr(streamed, "_SLIDE", slide_size)
    few, new = data.subset(range(8)), data.bags[8:11]
    from_disk = quick(method_id).fit(few.bags, few.y).decision_function(new)
    from_memory = quick(method_id).fit(loaded(few.bags), few.y).decision_function(loaded(new))
    assert np.array_equal(from_disk, from_memory)


@pytest.mark.parametrize("method_id", ["milr", "simple-mi"])
def test_memory_does_not_grow_with_the_slides(tmp_path, monkeypatch, method_id):
    monkeypatch.setattr(shortlist, "_SAMPLE_PATCHES", 2000)
    monkeypatch.setattr("milrun.methods.core.training_bags._SCALING_SAMPLE_VALUES", 2000 * 32)
    big = on_disk(tmp_path / "big", synthetic_slides(range(100), 1500, 32))
    quick(method_id).fit(big.bags[:4], big.y[:4])  # imports and compiles
    tracemalloc.start()
    quick(method_id).fit(big.bags, big.y).predict(big.bags)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sum(bag.nbytes for bag in big.bags) / 3


def test_training_slides_are_screened_by_directions_that_have_not_seen_them():
    rng = np.random.default_rng(0)
    noise, y = list(rng.normal(size=(48, 100, 200))), np.arange(48) % 2
    rule, unseen = Shortlist.fit(noise, y[:, None] == 1, np.arange(48), rng)

    def auc(versions):
        best = [slide.columns[:, -len(rule.turns)].max() for slide in rule.shortened(noise, versions)]
        return roc_auc_score(y, best)

    assert auc(unseen) < 0.75 and auc(-1) > 0.85


def test_a_search_learns_the_projection_from_each_training_fold(train, monkeypatch):
    seen, fit = [], Shortlist.fit
    monkeypatch.setattr(
        Shortlist, "fit", lambda bags, *rest: seen.append(list(map(id, bags))) or fit(bags, *rest)
    )
    halves = np.arange(14), np.arange(14, 28)
    search(quick("milr"), {"penalty": [0.1, 1, 10]}, train.bags, train.y, [halves, halves[::-1]])
    assert seen == [[id(train.bags[row]) for row in half] for half in halves]


@pytest.mark.parametrize(
    ("method_id", "points"),
    [
        ("milr", [{"penalty": 0.1, "scaling": "none"}, {"penalty": 10, "scaling": "standard"}]),
        ("simple-mi", [{"C": 1, "scaling": "none"}, {"C": 8, "scaling": "none"}]),
    ],
)
def test_a_sweep_equals_separate_fits_and_reads_each_slide_once(train, test, reads, method_id, points):
    swept = Sweep(quick(method_id), train.bags, train.y, test.bags).decisions(points)
    assert len(reads) == len(set(reads)) == 40
    for point, decisions in zip(points, swept, strict=True):
        model = quick(method_id).set_params(**point).fit(train.bags, train.y)
        assert decisions == pytest.approx(model.decision_function(test.bags), abs=0.01)


def test_all_outputs_take_two_readings(train, test, reads):
    model = quick("milr").fit(train.bags, train.y)
    reads.clear()
    for output in ("predict", "decision_function", "predict_proba", "instance_scores", "predict_instances"):
        getattr(model, output)(test.bags)
    assert len(reads) == 2 * len(test)
    model.instance_scores(test.bags)[0][:] = np.nan
    assert np.isfinite(model.instance_scores(test.bags)[0]).all()


def test_subtypes_score_a_slide_once_for_its_scores_and_its_key_classes(train, test, monkeypatch):
    model, calls = make_method("milr", random_state=0).fit(train.bags[:9], list("abc") * 3), []
    scores = model._comparable_instance_scores
    monkeypatch.setattr(model, "_comparable_instance_scores", lambda bags: calls.append(1) or scores(bags))
    model.predict_instances(test.bags, background="none")
    model.instance_scores(test.bags)
    assert len(calls) == len(test)


def test_the_order_of_patches_and_the_company_of_a_slide_do_not_matter(train, test):
    model, slide = quick("milr").fit(train.bags, train.y), np.asarray(test.bags[1])
    assert model.decision_function([slide[::-1]]) == pytest.approx(
        model.decision_function(test.bags)[1], abs=1e-3
    )
    assert model.instance_scores([slide[::-1]])[0][::-1] == pytest.approx(
        model.instance_scores([slide])[0], abs=1e-3
    )
    assert model.instance_scores([slide[:1]])[0].shape == (1,)
    for bag, words in ((slide[:, :5], "5 features"), (slide * np.nan, "Bag 0 holds NaN")):
        with pytest.raises(MilrunError, match=words):
            model.predict([bag])


@pytest.mark.parametrize(
    "slides",
    [
        [np.full((100, 3), 0.5)] * 2,  # whole numbers would be refused, as a level and a size of patches
        [np.arange(200.0).reshape(100, 2) * [n, 0] for n in range(5)],
        [np.random.default_rng(n).integers(0, 255, (n * 150 + 2, 40), dtype=np.uint8) for n in range(4)],
    ],
    ids=["constant", "a constant feature", "bytes of any number"],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_odd_slides_give_finite_scores(tmp_path, slides):
    odd = on_disk(tmp_path / "odd", ((bag, n % 2, np.zeros(len(bag))) for n, bag in enumerate(slides)))
    model = quick("milr").fit(odd.bags, odd.y)
    assert np.isfinite(np.concatenate(model.instance_scores(odd.bags))).all()


def test_several_labels_on_slides(tmp_path):
    slides = list(synthetic_slides(range(36), 200, 48, n_classes=3, contrast=7))
    stored = on_disk(tmp_path / "three", slides)
    labels = (stored.y[:, None] == [1, 2]).astype(int)
    decisions = quick("milr").fit(stored.bags[:24], labels[:24]).decision_function(stored.bags[24:])
    assert roc_auc_score(labels[24:], decisions) > 0.9


def test_another_method_loads_the_slides_if_they_fit_and_is_refused_if_not(data, monkeypatch, reads):
    few, method = data.subset(range(4)), make_method("mi-kernel")
    expected = method.fit(loaded(few.bags), few.y).decision_function(loaded(few.bags))
    monkeypatch.setattr("milrun.methods.core.slides.streamed.BLOCK_ENTRIES", 1)  # a part for each slide
    assert method.fit(few.bags, few.y).decision_function(few.bags) == pytest.approx(expected)
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**5)
    reads.clear()
    with pytest.raises(MilrunError, match=r"MI-Kernel cannot read bags from disk.*These methods can: .*milr"):
        method.fit(few.bags, few.y)
    assert not reads


def test_of_too_many_bags_a_sample_is_fitted_that_keeps_a_rare_class(monkeypatch):
    monkeypatch.setattr(disk_bags, "MOST_SMALL_INSTANCES", 0)
    monkeypatch.setattr("milrun.methods.prototypes.milds._MOST_BAGS", 500)
    monkeypatch.setattr("milrun.methods.prototypes.milds._SAMPLED_BAGS", 200)
    bags, y = np.random.default_rng(0).normal(size=(1000, 2, 3)), np.arange(1000) % 100 == 0
    bags[y, 0] += 6
    with pytest.warns(MilrunWarning, match="a sample of 208 of the bags"):  # 20% of 990, and all 10
        model = make_method("milds", random_state=0).fit(bags, y)
    assert np.array_equal(bags[tuple(model.prototype_indices_.T)], model.prototypes_)
    assert np.array_equal(y[model.prototype_indices_[:, 0]], model.prototype_classes_)
    assert model.score(bags, y) == 1
