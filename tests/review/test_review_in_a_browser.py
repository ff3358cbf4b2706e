from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from tests.browser import LAPTOP, PHONE, browser, expect  # noqa: F401
from tests.review.conftest import COLUMNS, REVIEWS

# ruff: noqa: F811


def opened(browser, address):
    page = browser.new_page(viewport=LAPTOP)
    page.goto(address)
    page.wait_for_selector(".asked")
    return page


def answered(page, key, count):
    page.keyboard.press(key)
    expect(page.locator("#progress")).to_contain_text(f"{count} answer")


def test_marks_survive_a_kill_and_end_in_the_saved_model(browser, serve, run):
    run("fit", REVIEWS, *COLUMNS)
    run("predict", "model.milrun", REVIEWS, "--out", "before")
    given, before = Path("model.milrun").read_bytes(), pd.read_csv("before/instances.csv", index_col=[0, 1])
    process, address = serve("model.milrun", REVIEWS)
    page, second_tab, asked = opened(browser, address), opened(browser, address), []
    for count, key in enumerate("ynsy", 1):
        asked.append(page.inner_text("#asked"))
        answered(page, key, count)
    answered(page, "u", 3)
    expect(page.locator("#asked")).to_have_text(asked[3])

    expect(second_tab.locator("#progress")).to_contain_text("3 answers")
    highest, calm = before.score.idxmax(), before.loc[["stay-02"]].score.idxmin()
    for count, (bag, instance), key in ((4, highest, "n"), (5, calm, "y")):
        second_tab.locator("#bags li", has_text=bag).click()
        expect(second_tab.locator("h2")).to_have_text(bag)
        second_tab.locator(".text").nth(instance - 1).click()
        answered(second_tab, key, count)
    expect(second_tab.locator("#trouble")).to_contain_text("stay-02 is not labelled 'yes'")
    expect(page.locator("#progress")).to_contain_text("5 answers")
    process.kill()
    process.wait()
    page.keyboard.press("y")
    expect(page.locator("#trouble")).to_contain_text("Not saved")

    marks = pd.read_csv("marks.csv", index_col=[0, 1])
    assert marks.answer.tolist() == ["key", "not key", "skip", "not key", "key"]
    assert before.text[marks.index[:3]].tolist() == asked[:3]
    process, address = serve("model.milrun", REVIEWS)
    page = opened(browser, address)
    expect(page.locator("#changes")).to_contain_text("became key")
    page.select_option("#filter", "marked")
    expect(page.locator("#bags li")).to_have_count(marks.index.get_level_values(0).nunique())
    for (bag, instance), answer in marks.answer.items():
        page.locator("#bags li", has_text=bag).click()
        expect(page.locator("h2")).to_have_text(bag)
        assert page.locator(".text").nth(instance - 1).locator(".answered").inner_text().strip(" ≠") == answer
    page.click("#save")
    expect(page.locator("#saved")).to_have_text("Saved as model-reviewed.milrun.")
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    run("predict", "model-reviewed.milrun", REVIEWS, "--out", "after")
    after, said = pd.read_csv("after/instances.csv", index_col=[0, 1]), marks.answer[marks.answer != "skip"]
    assert before.is_key[[highest, calm]].tolist() == [1, 0]
    assert after.is_key[said.index].tolist() == after.score[said.index].tolist() == (said == "key").tolist()
    assert (after.score != before.score).mean() > 0.5
    assert Path("model.milrun").read_bytes() == given
    run("fit", REVIEWS, *COLUMNS, "--marks", "marks.csv", "--out", "again.milrun")
    run("predict", "again.milrun", REVIEWS, "--out", "again")
    np.testing.assert_allclose(pd.read_csv("again/instances.csv").score, after.score, atol=1e-9)


def test_a_tile_is_asked_about_by_its_picture_and_stopping_saves(browser, serve, run):
    for number, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (6, 16, 32), dtype=np.uint8)):
        (folder := Path("walls", ["no", "yes"][number % 2])).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    run("fit", "walls", "--tile", 8, "--method", "milr", "--no-tune")
    process, address = serve("model.milrun", "walls", "--marks", "mine.csv", "--out", "mine.milrun")
    page = opened(browser, address)
    page.wait_for_function("() => document.querySelector('#asked img').naturalWidth === 8")
    expect(page.locator(".spot")).to_be_visible()
    answered(page, "y", 1)
    expect(page.locator("#changes")).to_contain_text("Refitted")
    process.terminate()
    assert "Wrote mine.milrun" in process.communicate()[0] and process.returncode == 0
    run("predict", "mine.milrun", "walls")
    [(bag, instance, *_)] = pd.read_csv("mine.csv").values
    assert pd.read_csv("predictions/instances.csv", index_col=[0, 1]).is_key[bag, instance] == 1
