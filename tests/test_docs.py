"""The manual says what the code does."""

import re
from pathlib import Path

import pytest
import yaml

import milrun
from milrun.methods import method_ids
from tools import api_page, methods_page, real_data

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_methods_page_is_current():
    page = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    assert page == methods_page.updated(page), "run `make docs`"
    assert f"It has {len(method_ids())} methods" in PAGES[0].read_text(encoding="utf-8")


def test_the_api_reference_is_current():
    assert (ROOT / "docs" / "api.md").read_text(encoding="utf-8") == api_page.page(), "run `make docs`"


@pytest.mark.parametrize("page", real_data.PAGES, ids=lambda page: page.name)
def test_the_figures_on_real_data_are_those_of_the_results(page):
    text = page.read_text(encoding="utf-8")
    assert text == real_data.updated(text), "run `make docs`"


def test_the_citation_and_the_changelog_name_this_version():
    assert (
        yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))["version"] == milrun.__version__
    )
    assert f"\n## {milrun.__version__}\n" in PAGES[1].read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        if not target.exists():
            broken.append(path)
        elif anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            if anchor not in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]:
                broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_library_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert (tmp_path / "digits.milrun").exists()
