import subprocess
import sys

import pytest

from tests.conftest import ROOT

REVIEWS = ROOT / "examples" / "reviews.csv"
COLUMNS = ("--bag-column", "review", "--label-column", "complaint", "--text-column", "sentence")


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Start the real command, and give its process and its address."""
    monkeypatch.chdir(tmp_path)
    processes = []

    def started(*arguments):
        command = [sys.executable, "-m", "milrun", "review", *map(str, arguments)]
        processes.append(process := subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return process, process.stdout.readline().removeprefix("Open ").strip()

    yield started
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()
