"""A real Chromium, for the tests of pages. Importing this skips a module if there is none."""

import shutil
from importlib.util import find_spec

import pytest

from tests.conftest import needs

needs(find_spec("playwright"), "needs Playwright")
from playwright.sync_api import expect, sync_playwright  # noqa: E402

LAPTOP, PHONE = {"width": 1280, "height": 680}, {"width": 380, "height": 700}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    needs(chromium, "needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def view(browser, run):
    """Opens the page of a folder of predictions, and checks that it fetches nothing and logs no error."""
    page, trouble = browser.new_page(viewport=LAPTOP), []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: message.type != "error" or trouble.append(message))
    page.on("request", lambda request: "view.html" in request.url or trouble.append(request))

    def opened(folder, *flags):
        run("view", folder, *flags)
        page.goto((folder.absolute() / "view.html").as_uri())
        page.wait_for_selector("h2")
        return page

    yield opened
    page.close()
    assert trouble == []


def colour_at(page, right, down):
    """The heat map's red, green, blue and opacity at shares of its width and height."""
    pixel = f"getImageData({right} * canvas.width, {down} * canvas.height, 1, 1)"
    return page.locator(".plot canvas").evaluate(f"canvas => [...canvas.getContext('2d').{pixel}.data]")
