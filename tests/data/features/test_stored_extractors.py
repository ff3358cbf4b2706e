"""Models of images and texts in format 2, with the instance scores that their release gave."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from milrun.cli.predict import command as predict
from tests.conftest import ROOT

STORED = ROOT / "tests/stored/version-2/extractors"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.usefixtures("empty_cache")
def test_a_stored_model_describes_raw_input_as_it_did(name, tmp_path, request):
    case = EXPECTED[name]
    arguments = [STORED / "models" / f"{name}.milrun", STORED / case["data"], "--out", tmp_path / "out"]
    if case["embed"]:
        request.getfixturevalue("transformers")
        arguments += ["--embed", STORED / case["embed"]]
    done = CliRunner().invoke(predict, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out/instances.csv").score, case["scores"], atol=1e-4)
