"""The page in a real Chromium."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.browser import PHONE, browser, colour_at, expect, view  # noqa: F401

# ruff: noqa: F811

MARKUP = "</script><img src=x onerror=alert(1)> <!-- &amp; {{ 7 * 7 }}"
REVIEWS = {
    "bag_id": ["calm", "calm", "angry", "angry", "angry", MARKUP],
    "score": [0.1, 0.3, 0.2, 0.9, 0.6, 0.7],
    "text": ["Fine.", "خدمة جيدة", "We came by train.", "The lid broke.", "'=It leaks.", MARKUP],
}


def test_sentences_are_highlighted_and_everything_works_by_keyboard(view, write_predictions):
    page = view(write_predictions(**REVIEWS))
    expect(page.locator("#bags .name")).to_have_text(["angry", MARKUP, "calm"])
    expect(page.locator(".text p")).to_have_text(["We came by train.", "The lid broke.", "=It leaks."])
    expect(page.locator(".key p")).to_have_text(["The lid broke.", "=It leaks."])
    expect(page.locator("#stop")).to_have_text("As the model")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#stop")).to_have_text("0.625")
    expect(page.locator(".key p")).to_have_text(["The lid broke."])
    page.keyboard.press("End")
    expect(page.locator("h2")).to_have_text("calm")
    page.keyboard.press("/")
    page.keyboard.type("TRAIN")
    expect(page.locator("#bags .name")).to_have_text(["angry"])
    page.keyboard.type("s")
    expect(page.locator("#bag")).to_have_text("No bag matches.")
    for key in ("Escape", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#bags .name")).to_have_text(["calm"])
    for key in ("Tab", "Tab", "Tab", "Home"):
        page.keyboard.press(key)
    expect(page.locator("#tally")).to_have_text("2 of 2 texts highlighted")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#tally")).to_have_text("0 of 2 texts highlighted")


def test_markup_stays_text_and_a_phone_needs_no_sideways_scrolling(view, write_predictions):
    page = view(write_predictions(**REVIEWS))
    page.set_viewport_size(PHONE)
    page.locator("#bags li").nth(1).click()
    expect(page.locator("h2, .key p")).to_have_text([MARKUP, MARKUP])
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_label_picker_ranks_bags_and_instances_by_that_label(view, write_predictions):
    ant, bee = np.array([0.9, 0.1, 0.2, 0.1]), np.array([0.1, 0.6, 0.1, 0.8])
    of_bags = {"label": ["ant;<bee>", "<bee>"], "score_ant": [0.4, -0.3], "score_<bee>": [0.1, 0.3]}
    of_bags |= {"has_ant": [1, 0], "has_<bee>": [1, 1], "true_label": ["ant;<bee>", ""]}
    scores = {"score": np.maximum(ant, bee), "score_ant": ant, "score_<bee>": bee}
    page = view(write_predictions(of_bags, bag_id=list("aabb"), instance_id=list("pqrs"), **scores))
    expect(page.locator("tr.key td:nth-child(2)")).to_have_text(["p", "q"])
    page.select_option("#label", "<bee>")
    expect(page.locator("#bags .name")).to_have_text(["b", "a"])
    expect(page.locator("tbody td:nth-child(2)")).to_have_text(["q", "p"])
    expect(page.locator("tr.key")).to_have_count(1)
    for choice, bag in (("ant (1)", "a"), ("Differs from the data (1)", "b")):
        page.select_option("#filter", choice)
        expect(page.locator("#bags .name")).to_have_text([bag])


def test_a_patch_is_drawn_where_it_lies(view, write_predictions):
    x, y = [1000, 1256, 1512, 1000, 1256], [500, 500, 500, 756, 756]
    page = view(write_predictions(bag_id=["s"] * 5, score=[0, 0, 1, 0.4, 0], x=x, y=y))
    assert colour_at(page, 0.85, 0.25) == [253, 231, 37, 255]
    assert colour_at(page, 0.85, 0.75)[3] == 0
    below = colour_at(page, 0.15, 0.75)
    assert colour_at(page, 0.15, 0.25)[1] < below[1] < 100
    page.locator("#threshold").fill("1")
    assert colour_at(page, 0.15, 0.75)[1] > below[1]
    expect(page.locator("#tally")).to_have_text("2 of 5 patches highlighted")
    page.locator("tbody tr").nth(1).focus()
    expect(page.locator("figure .note")).to_have_text("x 1000, y 756: 0.40")
    page.locator(".plot canvas").hover(position={"x": 5, "y": 5})
    expect(page.locator("figure .note")).to_have_text("x 1000, y 500: about 0.00")


def test_images_are_ranked_and_a_missing_one_is_named(view, write_predictions, tmp_path):
    for name, width in (("low", 30), ("high", 50)):
        Image.new("RGB", (width, 20)).save(tmp_path / f"{name}.png")
    images = [tmp_path / f"{name}.png" for name in ("low", "high", "gone")]
    page = view(write_predictions(bag_id=["album"] * 3, score=[0.2, 0.9, 0.1], image=images))
    page.wait_for_function("() => [...document.images].every(image => image.complete)")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [50, 30]
    expect(page.locator("figure.key")).to_have_count(1)
    expect(page.locator("#left-out")).to_contain_text("gone.png")


def test_tiles_lie_over_their_picture(view, write_predictions, tmp_path):
    Image.new("RGB", (64, 32), "red").save(image := tmp_path / "wall.png")
    page = view(write_predictions(bag_id=["w"] * 2, score=[0.1, 0.9], x=[0, 32], y=0, image=image))
    assert colour_at(page, 0.25, 0.5)[0] < 160 < 240 < colour_at(page, 0.75, 0.5)[0]


def test_the_address_keeps_what_is_shown(view, write_predictions):
    page = view(write_predictions(**REVIEWS))
    page.select_option("#filter", "is:yes")
    page.select_option("#order", "lowest")
    page.locator("#threshold").fill("150")
    page.fill("#search", "r")
    page.locator("#bags li").nth(1).click()
    expect(page.locator("h2")).to_have_text("angry")
    before = page.inner_text("body")
    page.reload()
    expect(page.locator("h2")).to_have_text("angry")
    assert (page.inner_text("body"), page.input_value("#filter")) == (before, "is:yes")
    assert "0.850" in before
    page.goto(page.url.partition("#")[0] + "#bag=calm&threshold=x&filter=gone&order=toString")
    expect(page.locator("h2")).to_have_text("calm")


def test_a_search_needs_all_its_words_and_marks_them(view, write_predictions):
    texts = ["The ﬁne Café was loud.", "A long wait.", "A cafe by the sea.", "No wait."]
    page = view(write_predictions(bag_id=list("aabc"), score=[0.9, 0.1, 0.2, 0.3], text=texts))
    page.fill("#search", "WAIT  cafe fine")
    expect(page.locator("#bags .name")).to_have_text(["a"])
    expect(page.locator("#bag mark")).to_have_text(["ﬁne", "Café", "wait"])
    expect(page.locator(".text p")).to_have_text(texts[:2])


@pytest.mark.parametrize("clicked", ["#threshold", "h2", ".text p", "#filter", "#reset"])
def test_the_keys_work_after_a_click(clicked, view, write_predictions):
    page = view(write_predictions(**REVIEWS))
    page.keyboard.press("ArrowLeft")
    page.locator(clicked).first.click()
    if clicked == "#filter":
        page.keyboard.press("Escape")
    stop = page.inner_text("#stop")
    page.keyboard.press("ArrowDown")
    expect(page.locator("h2")).to_have_text(MARKUP)
    expect(page.locator("#stop")).to_have_text(stop)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#stop")).not_to_have_text(stop)


def test_long_names_are_shown_whole_and_a_picture_enlarges(view, write_predictions, tmp_path):
    names = [f"{'scan_' * 12}{number}{'_of_the_study' * 4}" for number in (1, 2)]
    Image.new("RGB", (30, 20)).save(image := tmp_path / "a.png")
    page = view(write_predictions(bag_id=names, instance_id=names, score=[0.9, 0.1], image=image))
    is_cut = "names => names.some(name => name.scrollWidth > name.parentElement.clientWidth)"
    assert not page.locator(".name, figcaption > bdi").evaluate_all(is_cut)
    page.locator("figure img").click()
    assert page.locator("dialog img").bounding_box()["height"] > 500
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()


@pytest.mark.parametrize("shape", [(40, 3), (3, 40), (9, 9)])
def test_map_and_table_are_both_in_view_on_a_laptop(shape, view, write_predictions):
    x, y = 256 * np.indices(shape).reshape(2, -1)
    page = view(write_predictions(bag_id=["s"] * len(x), score=np.linspace(0, 1, len(x)), x=x, y=y))
    for part in (".plot", ".legend", "tbody tr >> nth=9"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".legend")).to_contain_text("Score for")
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_method_for_whole_bags_still_gets_its_list(view, tmp_path):
    rows = "".join(f"b{number},{number},yes,3\n" for number in range(450))
    (tmp_path / "bags.csv").write_text(f"bag_id,score,label,n_instances\n{rows}")
    page = view(tmp_path)
    expect(page.locator("#threshold")).to_be_hidden()
    page.keyboard.press("End")
    expect(page.locator("h2")).to_have_text("b0")


@pytest.mark.parametrize(
    ("of_bags", "facts"),
    [
        (
            {"value": [1, 7.25], "low": [0, 6], "high": [2, 8.5], "true_value": [1, 7.5]},
            ["Predicted value 7.25", "90% interval 6.00 to 8.50", "In the data: 7.5"],
        ),
        (
            {"risk": [-1, 0.5], "true_time": [9.0, 30.0], "true_event": [1, 0]},
            ["Predicted risk 0.50", "In the data: no event by 30"],
        ),
    ],
)
def test_instances_raise_or_lower_a_number_or_a_risk(of_bags, facts, view, tmp_path):
    bags = {"bag_id": ["a", "b"], **of_bags, "n_instances": [1, 3], "top_instance": 1}
    pd.DataFrame(bags).to_csv(tmp_path / "bags.csv", index=False)
    rows = {"bag_id": list("abbb"), "instance_id": 1, "score": [0, 2, 0.1, -3], "x": [0, 0, 1, 2], "y": 0}
    pd.DataFrame(rows).to_csv(tmp_path / "instances.csv", index=False)
    page = view(tmp_path)
    expect(page.locator("#bags .name")).to_have_text(["b", "a"])
    assert page.locator(".facts > span").all_inner_texts()[:-1] == facts
    page.locator("#threshold").fill("50")
    expect(page.locator("#stop")).to_have_text("±1.000")
    expect(page.locator("tr.key .meter")).to_have_text(["+2.00", "-3.00"])
    (red, _, blue, _), (less_red, _, more_blue, _) = colour_at(page, 0.1, 0.5), colour_at(page, 0.9, 0.5)
    assert red > blue + 50 and more_blue > less_red + 50
    page.select_option("#label", "Lowers most")
    expect(page.locator("tbody .meter")).to_have_text(["-3.00", "+0.10", "+2.00"])
