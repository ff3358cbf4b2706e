from importlib.util import find_spec

import pytest

from milrun.data.features.networks import import_transformers
from tests.conftest import needs


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MILRUN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def transformers():
    needs(find_spec("sentence_transformers"), "needs the extra `embed`")
    return import_transformers("This test")
