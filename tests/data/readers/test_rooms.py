"""The readers' own architecture."""

import re
import sys
import types

import numpy as np

from milrun.data.readers import files
from milrun.data.readers.assembly.cells import Column
from milrun.data.readers.assembly.instances import Instances
from tests.conftest import ROOT

MAY_IMPORT = {
    "folders": {"cytometry", "arrays", "tables", "assembly"},
    "cytometry": {"arrays", "tables", "assembly"},
    "arrays": {"tables", "assembly"},
    "text": {"tables", "assembly"},
    "tables": {"assembly"},
    "assembly": set(),
}


def test_rooms_import_only_downwards():
    for room, allowed in MAY_IMPORT.items():
        paths = list((ROOT / "milrun" / "data" / "readers" / room).glob("*.py"))
        source = "".join(path.read_text(encoding="utf-8") for path in paths)
        imported = set(re.findall(r"milrun\.data\.readers\.(\w+)", source))
        assert imported - allowed - {room} == imported & {"request", "content", "limits"} != set(), room


def test_a_layout_is_one_function_and_one_line(read, values, monkeypatch):
    def read_toy(file, request):
        if not file.text.startswith(b"TOY"):
            return None
        ids, labels, numbers = zip(*map(str.split, file.text.decode().splitlines()[1:]), strict=True)
        columns = {"bag": Column.of("ids", ids), "label": Column.of("labels", labels)}
        return Instances(np.array(numbers, dtype=float)[:, None], columns, lambda row: f"line {row + 2}")

    monkeypatch.setitem(sys.modules, "milrun.data.readers.text.toy", types.SimpleNamespace(read=read_toy))
    monkeypatch.setattr(files, "LAYOUTS", [*files.LAYOUTS[:-1], "text.toy", files.LAYOUTS[-1]])
    assert values(read("TOY\na 1 2\nb 0 3\na 1 4\n")) == [[[2], [4]], [[3]]]
