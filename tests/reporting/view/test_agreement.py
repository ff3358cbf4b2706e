"""What a real browser shows is what the files say, for every bag and every choice of label."""

import numpy as np
import pandas as pd
import pytest

from milrun import load_model
from tests.browser import browser, expect, view  # noqa: F401

# ruff: noqa: F811

TARGETS = {
    "two classes": (["tumour", "normal"], []),
    "three classes": (["ductal", "lobular", "normal"], []),
    "several labels": (["ductal", "lobular", "ductal;lobular"], ["--label-separator", ";"]),
}
WHAT_IS_SHOWN = """async () => {
  const texts = (query, root = document) => [...root.querySelectorAll(query)].map((it) => it.textContent);
  const shown = [];
  for (const item of document.querySelectorAll("#bags li")) {
    const [[id], heading] = [texts(".name", item), document.querySelector("h2")];
    item.click();
    while (document.querySelector("h2") === heading) await new Promise((done) => setTimeout(done));
    const rows = [...document.querySelectorAll("tbody tr")];
    shown.push({
      id,
      number: Number(texts(".meter", item)[0]),
      facts: texts(".facts > span"),
      places: rows.map((row) => texts("td", row).slice(1, 3).join("_")),
      highlighted: rows.map((row) => row.classList.contains("key")),
      tally: Number(texts("#tally b")[0]),
    });
  }
  return shown;
}"""


def write_slides(folder, labels):
    """Slides of 6 x 6 patches, of which a third lie towards each of the slide's lesions."""
    random, lesions = np.random.default_rng(0), ["tumour", "ductal", "lobular"]
    folder.mkdir()
    for number, label in enumerate(labels):
        features = random.normal(size=(36, 3))
        for part, name in enumerate(set(label.split(";")) & set(lesions)):
            features[part::3, lesions.index(name)] += random.uniform(1, 4)
        np.savez(
            folder / f"s{number}.npz", features=features, coords=256 * np.indices((6, 6)).reshape(2, -1).T
        )
    pd.DataFrame({"slide_id": [f"s{n}" for n in range(len(labels))], "label": labels}).to_csv(
        "l.csv", index=False
    )


@pytest.mark.parametrize("target", TARGETS)
def test_the_page_agrees_with_the_files(target, view, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels, flags = TARGETS[target]
    write_slides(tmp_path / "slides", labels * 5)
    run("fit", "slides", "--labels-file", "l.csv", "--method", "witness", *flags)
    run("predict", "model.milrun", "slides")
    bags, instances = (pd.read_csv(f"predictions/{name}.csv", index_col=0) for name in ("bags", "instances"))
    page, model = view(tmp_path / "predictions"), load_model("model.milrun")
    assert int(page.inner_text("#tally b")) > 0
    choices = [None] if target == "two classes" else [None, "ductal", "lobular"]
    for number, label in enumerate(choices):
        if label:
            page.select_option("#label", label)
        suffix = f"_{label}" if label else ""
        shown = page.evaluate(WHAT_IS_SHOWN)
        probabilities = bags[f"probability{suffix}"][[bag["id"] for bag in shown]]
        assert probabilities.is_monotonic_decreasing and len(shown) == len(bags)
        np.testing.assert_allclose([bag["number"] for bag in shown], probabilities, atol=0.00501)
        for bag in shown:
            rows = instances.loc[bag["id"]].sort_values(f"score{suffix}", ascending=False, kind="stable")
            assert bag["places"] == rows.instance_id[:20].tolist()
            assert label or bag["places"][0] == bags.top_instance[bag["id"]]
            if "is_key" in rows:
                is_key = (rows.is_key == 1) & ((rows.label == label) if label else True)
            else:
                is_key = rows[f"score{suffix}"] >= float(page.inner_text("#stop"))
            assert (bag["highlighted"], bag["tally"]) == (is_key[:20].tolist(), is_key.sum())
            if subject := "tumour" if target == "two classes" else label:
                assert bag["facts"][1] == f"Probability of {subject} {bag['number']:.2f}"
        if target == "two classes":
            expect(page.locator("#stop")).to_have_text(f"{model.threshold_:.3f} (model)")
        elif target == "three classes" and label:
            expect(page.locator("#stop")).to_have_text(
                f"{model.estimators_[number - 1].threshold_:.3f} (model)"
            )


def test_scores_that_differ_only_in_late_digits_keep_their_order(view, write_predictions):
    scores = 1 - 1e-9 * np.array([3, 1, 2])
    page = view(write_predictions(bag_id=["a"] * 3, instance_id=list("pqr"), score=scores))
    expect(page.locator("tbody td:nth-child(2)")).to_have_text(list("qrp"))


def test_the_least_sure_bags_have_the_closest_runner_up(view, write_predictions):
    chances = {"ant": [0.50, 0.6, 0.05], "bee": [0.25, 0.4, 0.90], "cat": [0.25, 0.0, 0.05]}
    of_bags = {f"{measure}_{name}": chances[name] for measure in ("score", "probability") for name in chances}
    of_bags |= {"probability": [0.5, 0.6, 0.9], "label": ["ant", "ant", "bee"]}
    page = view(write_predictions(of_bags, bag_id=list("abc"), score=[0.1, 0.2, 0.3]))
    page.select_option("#order", "unsure")
    expect(page.locator("#bags .name")).to_have_text(list("bac"))
