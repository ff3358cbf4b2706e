"""The report in a real Chromium, driven over its DevTools pipe."""

import json
import os
import select
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from milrun.reporting.page.report import write_report

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
MORE_FLAGS = "--disable-component-update --disable-sync --remote-debugging-pipe"


class Tab:
    def __init__(self, process):
        self.process, self.events, self.unread, self.calls, self.session = process, [], b"", 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != self.calls:
            pass
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width):
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False
        )
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"]["value"]


@contextmanager
def chromium_tab(chromium, profile):
    flags = [*FLAGS.split(), *MORE_FLAGS.split(), f"--user-data-dir={profile}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    # Chromium reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", chromium, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("MILRUN_REQUIRE_DATA") else pytest.skip)("needs chromium on PATH")
    with chromium_tab(chromium, tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture(scope="module")
def page(real_results, tmp_path_factory):
    return write_report(real_results, tmp_path_factory.mktemp("page"))


@pytest.mark.parametrize("width", [1300, 400])
def test_the_page_draws_every_image_offline_and_fits_the_window(tab, page, width):
    tab.open(page, width)
    urls = {request["request"]["url"] for request in tab.seen("Network.requestWillBeSent")}
    assert {url for url in urls if not url.startswith("data:")} == {page.as_uri()}
    assert tab.seen("Log.entryAdded") == []
    assert tab.value("document.querySelectorAll('figure img').length") >= 4
    assert tab.value("document.querySelectorAll('.strip img').length") == 2 * 2 * 6
    assert tab.value("[...document.images].every(image => image.naturalWidth > 0)")
    assert tab.value("document.documentElement.scrollWidth") <= width
    charts = "[...document.querySelectorAll('figure img')].filter(image => image.checkVisibility())"
    assert tab.value(f"Math.min(...{charts}.map(image => image.width / image.naturalWidth))") > 0.84
    assert tab.value("[...document.links].every(link => document.querySelector(link.hash))")


def test_a_label_that_looks_like_markup_stays_text(tab, page, odd_label):
    tab.open(page, 1300)
    assert odd_label in tab.value("[...document.querySelectorAll('th')].map(cell => cell.innerText)")
    assert tab.value("document.querySelectorAll('script, img[src=x]').length") == 0


def test_a_closed_table_opens_on_a_click(tab, page):
    tab.open(page, 1300)
    tab.value("(closed_one = document.querySelector('details:not([open])')) && 0")
    assert not tab.value("closed_one.querySelector('table').checkVisibility()")
    assert tab.value(
        "closed_one.firstElementChild.click() || closed_one.querySelector('table').checkVisibility()"
    )
