"""Runs the README's commands from reviews to highlighted sentences, as they stand there."""

import json
import re
import shlex
import shutil

from tests.conftest import ROOT

COMPLAINT = re.compile(r"broken|dirty|noisy|rude|smelled|stained|damp|complained|nobody|could sleep", re.I)


def test_three_commands_highlight_the_complaints(milrun_command, tmp_path):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    commands = re.search(r"```sh\n(milrun fit examples/.*?)```", readme, re.DOTALL)[1].splitlines()
    assert len(commands) == 3
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for line in commands:
        done = milrun_command(*shlex.split(line, comments=True)[1:])
        assert done.returncode == 0 and "Warning" not in done.stderr, f"{line}\n{done.stderr}"

    page = (tmp_path / "predictions" / "view.html").read_text(encoding="utf-8")
    content = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    rows = [row for bag in content["bags"] for row in bag["rows"]]
    highlighted = {row["text"] for row in rows if row["levels"][0] >= content["starts"][0]}
    complaints = {row["text"] for row in rows if COMPLAINT.search(row["text"])}
    assert len(highlighted & complaints) >= 0.85 * max(len(highlighted), len(complaints)) > 0


def test_the_python_example_prints_complaints(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1], names)
    assert all(map(COMPLAINT.search, names["found"].instances.nlargest(3, "score").text))
    assert len(capsys.readouterr().out.splitlines()) == 4
