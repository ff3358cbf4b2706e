"""Heat maps over the slides themselves, in a real browser."""

import io
import json
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.browser import browser, colour_at, expect, view  # noqa: F401
from tests.data.features.pyramids import BLUE, GLASS, PINK, needs_slides, save_pyramid

# ruff: noqa: F811

needs_slides()

SIZE, TISSUE, MARK = (40_960, 20_480), (8192, 4096, 20_480, 12_288), (16_384, 6144, 18_432, 8192)
SIDE, MPP = 2048, 0.25


@pytest.fixture
def predicted(write_predictions, tmp_path):
    """A slide with a mark, whose patch scores highest."""
    save_pyramid(tmp_path / "slides" / "s1.tif", SIZE, TISSUE, MARK, mpp=MPP)

    def write(unit, pixel=1.0, **facts):
        x, y = np.mgrid[TISSUE[0] : TISSUE[2] : SIDE, TISSUE[1] : TISSUE[3] : SIDE].reshape(2, -1)
        score = np.where((x == MARK[0]) & (y == MARK[1]), 0.9, 0.1)
        origin = {"format": "milrun prediction", "version": 2, "position_unit": unit}
        origin |= {"patch_sizes": {"s1": SIDE * pixel} if unit else {}} | facts
        (tmp_path / "prediction.json").write_text(json.dumps(origin))
        return write_predictions(bag_id=["s1"] * len(x), score=score, x=x * pixel, y=y * pixel)

    return write


def mean_colour(image):
    content = b64decode(image.get_attribute("src").partition(",")[2])
    return np.mean(Image.open(io.BytesIO(content)), axis=(0, 1))


@pytest.mark.parametrize(
    ("unit", "pixel", "flags"), [("pixel", 1, []), ("micrometre", MPP, []), (None, 1, ["--patch-size", SIDE])]
)
def test_the_top_patch_lies_on_the_mark_and_shows_it(unit, pixel, flags, predicted, view, tmp_path):
    page = view(predicted(unit, pixel), "--slides", tmp_path / "slides", *flags)
    np.testing.assert_allclose(mean_colour(page.locator("tbody img").nth(0)), BLUE, atol=4)
    np.testing.assert_allclose(mean_colour(page.locator("tbody img").nth(1)), PINK, atol=4)
    centre, edge = (17_408 / SIZE[0], 7168 / SIZE[1]), (16_480 / SIZE[0], 7168 / SIZE[1])
    assert colour_at(page, *edge)[1] > 200
    np.testing.assert_allclose(colour_at(page, 0.9, 0.9)[:3], GLASS, atol=4)
    page.keyboard.press("m")
    np.testing.assert_allclose([colour_at(page, *at)[:3] for at in (centre, edge)], [BLUE] * 2, atol=25)
    assert str(tmp_path) not in page.content()


def test_what_cannot_be_placed_is_refused(predicted, run, tmp_path):
    def refusal(folder, *flags):
        return run("view", folder, "--slides", tmp_path / "slides", *flags, status=2).stderr

    slide = tmp_path / "slides" / "s1.tif"
    assert "--patch-size" in refusal(predicted(None))
    assert "lie outside" in refusal(predicted("pixel", 4))
    assert "in micrometres" in refusal(predicted("micrometre", MPP), "--patch-size", SIDE)
    save_pyramid(slide, SIZE, TISSUE, mpp=None)
    assert "states no scale" in refusal(predicted("micrometre", MPP))
    slide.write_bytes(slide.read_bytes()[:3000])
    assert "s1.tif" in refusal(predicted("pixel"))
    assert not (tmp_path / "view.html").exists()


def test_a_folder_of_slides_becomes_a_heat_map_in_three_commands(run, view, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(6):
        mark = (512 + number // 2 * 256, 512, 768 + number // 2 * 256, 768) if number % 2 else None
        path = tmp_path / "slides" / ("tumour" if mark else "normal") / f"s{number}.tif"
        save_pyramid(path, (2048, 1024), (256, 256, 1536 + 256 * (number // 3), 768), mark, 0.5, (1, 4))
    run("fit", "slides", "--tile", 256, "--embed", "rings", "--method", "instance-trees")
    run("predict", "model.milrun", "slides")
    page = view(tmp_path / "predictions")
    top = pd.read_csv("predictions/bags.csv", index_col=0).top_instance[page.inner_text("h2")]
    assert "_".join(page.locator("tbody tr").first.locator("td").all_inner_texts()[2:4]) == top
    np.testing.assert_allclose(mean_colour(page.locator("tbody img").first), BLUE, atol=10)
