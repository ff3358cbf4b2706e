import re
import shutil
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

import milrun
from milrun.evaluation.statistics import corrected_t_test
from milrun.experiment.results.folder import read_results
from milrun.papers.core.page import papers_chapter, published_section
from milrun.reporting.page import report
from milrun.reporting.page.curves import precision_at
from milrun.reporting.page.gallery import gallery_section
from milrun.reporting.page.parameters import bars, edge_warnings
from milrun.reporting.page.scores import scores_section
from milrun.reporting.page.significance import significance_section
from milrun.reporting.study import Study
from milrun.text import rounded

pytestmark = pytest.mark.filterwarnings("ignore::milrun.errors.MilrunWarning")


def report_html(folders):
    return report.report_html(folders, papers_chapter, published_section)


def test_the_area_under_a_curve_is_the_average_precision():
    random = np.random.default_rng(0)
    truth = np.arange(200) < 20
    scores = (truth + random.normal(size=200)).round(1)
    assert precision_at(truth, scores).mean() == pytest.approx(average_precision_score(truth, scores))


def test_only_a_favoured_end_of_a_numeric_axis_is_an_edge():
    def warnings(axis, chosen):
        return edge_warnings({"C": bars(axis, chosen)})

    assert warnings([8, 1, 2], [8, 8, 2]) == ["C took its largest value, 8, in 2 of 3 folds"]
    assert warnings([8, 1, 2], [2, 2, 2, 2, 1]) == []
    assert warnings(["a", "b"], ["a"]) == warnings([True, False], [True]) == warnings([1], [1]) == []
    assert warnings([1, 2], [2, 2]) == []


def test_the_t_test_pairs_the_folds_of_a_problem(real_results):
    results = read_results(real_results)
    folded = next(
        block
        for block in significance_section(Study(results)).blocks
        if getattr(block, "title", "") == "t-tests on musk1"
    )
    first, second = results.folds.query("dataset == 'musk1'")["accuracy"].to_numpy().reshape(2, 3)
    assert folded.blocks[0].groups[0][0][3].text == rounded(corrected_t_test(first - second, 1 / 2), 3)


def test_the_gallery_shows_the_highest_scores_with_their_truth(real_results):
    results = read_results(real_results)
    _, thumbnails = gallery_section(Study(results)).blocks[1].blocks[0].strips[0]
    record = next(results.records("digits", method="milds"))
    bag = np.repeat(np.arange(len(record.test)), record.bag_sizes) == np.argmax(record.bag_labels == 1)
    ranked = sorted(zip(record.instance_scores[bag], record.instance_labels[bag], strict=True), reverse=True)
    assert [(shown.score, shown.is_key) for shown in thumbnails] == [
        (f"{score:.3g}", key == 1) for score, key in ranked[:6]
    ]


def test_a_real_run_has_every_section_and_warns_of_the_edge(real_results):
    page = report_html([real_results])
    for part in (
        "Measured against published",
        "curves of instances",
        "curves of bags",
        "Critical-difference",
    ):
        assert part in page
    assert "C took its largest value, 8" in page
    assert "Left out" not in page


def test_without_records_the_page_says_what_is_left_out(real_results, tmp_path):
    for name in ("folds.csv", "run.json"):
        shutil.copy(real_results / name, tmp_path)
    page = report_html([tmp_path])
    assert "<code>milrun experiment CONFIG</code> computes them, given the config of study" in page
    assert "Critical-difference" in page


def test_the_papers_experiments_get_claims_and_verdicts_unless_quick(tmp_path, make_kid):
    page = report_html([make_kid(tmp_path, "kid_reuters")])
    assert "KID Table 5" in page
    assert "Citers (VF) beat referencers (VFr) on Reuters text" in page
    assert "MIT scene" not in page
    quick = report_html([make_kid(tmp_path, "kid_reuters", ["vf"], quick=True)])
    assert "Do not quote them" in quick
    assert "published" not in quick.partition("<body>")[2]


@pytest.mark.parametrize(
    ("dataset", "protocol"),
    [
        ("gaussians", {"kind": "leave-one-out"}),
        ({"name": "corel1000", "classes": ["Beach", "Buses", "Horses"]}, {"folds": 2}),
    ],
)
def test_leave_one_out_and_many_classes_have_curves(tmp_path, dataset, protocol):
    methods = [{"name": "milds", "grid": {}}, {"name": "misvm-instance", "grid": {}}]
    milrun.run_experiment(
        {"datasets": [dataset], "methods": methods, "protocol": protocol},
        out=tmp_path,
        jobs=1,
        progress=False,
    )
    page = report_html([tmp_path])
    assert "Precision-recall curves of" in page
    assert ("a test needs 3 or more folds" if "folds" in protocol else "Corrected resampled t-test") in page
    assert not re.search(r"[> ]nan[< ]", page)


def test_a_users_image_files_are_shown_while_they_exist(tmp_path):
    random = np.random.default_rng(0)
    for label in ("yes", "no"):
        for bag in range(3):
            folder = tmp_path / "images" / label / f"{label}{bag}"
            folder.mkdir(parents=True)
            for image in range(3):
                picture = Image.fromarray(random.integers(256, size=(24, 32), dtype=np.uint8))
                picture.save(folder / f"{image}.jpg", comment="Patient 7")
    config = {
        "datasets": [{"path": str(tmp_path / "images")}],
        "methods": [{"name": "norm", "grid": {}}],
        "protocol": {"folds": 3},
    }
    milrun.run_experiment(config, out=tmp_path / "out", jobs=1, progress=False)
    thumbnails = re.findall(r'data:image/jpeg;base64,([^"]+)', report_html([tmp_path / "out"]))
    assert [b"Patient" in b64decode(each) for each in thumbnails] == [False] * 3
    shutil.rmtree(tmp_path / "images")
    assert "Left out" in gallery_section(Study(read_results(tmp_path / "out"))).blocks[1].blocks[0].text
    assert str(tmp_path) not in report_html([tmp_path / "out"])


def test_results_find_their_data_after_the_project_is_moved(tmp_path, monkeypatch):
    (tmp_path / "first").mkdir()
    monkeypatch.chdir(tmp_path / "first")
    Path("bags.csv").write_text("bag,u\n" + "".join(f"{n // 2},{n}.5\n" for n in range(24)))
    Path("labels.csv").write_text("bag,label\n" + "".join(f"{n},{n % 2}\n" for n in range(12)))
    datasets = [{"path": "bags.csv", "labels_file": "labels.csv"}]
    config = {"datasets": datasets, "methods": [{"name": "norm", "grid": {}}], "protocol": {"folds": 2}}
    milrun.run_experiment(config, out="results/mine", jobs=1, progress=False)
    assert str(tmp_path) not in Path("results/mine/run.json").read_text()
    monkeypatch.chdir(tmp_path)
    Path("first").rename("second")
    [problem] = read_results("second/results/mine").run.datasets
    assert problem.source().load().digest() == problem.digest


def test_scores_list_the_best_method_first_and_name_those_that_are_not_shown(tmp_path, make_results):
    means = {"weak": 0.6, "best": 0.8, "mute": 0.7}

    def value(dataset, problem, method, measure):
        return np.nan if (method, measure) == ("mute", "auc_pr") else means[method]

    folder = make_results(tmp_path / "study", [("a", "1"), ("a", "2")], list(means), value=value)
    tables = {
        getattr(block, "title", ""): block for block in scores_section(Study(read_results(folder))).blocks
    }
    for title, order in {"Bag accuracy": "best mute weak", "Hamming loss": "weak mute best"}.items():
        assert [row[0].text for row in tables[title].blocks[0].rows] == order.split()
    assert tables["Instance AUC-PR"].blocks[1].text.startswith("Not shown: mute.")
