"""The guards, against a server that the test starts on the loopback address."""

import json
import threading
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import milrun
from milrun.models.marks.learner import Learner
from milrun.models.prediction_files import Origin
from milrun.review.server import listening, server_of
from milrun.review.session import Session

ANSWER = json.dumps([0, 1, 0, "key"])


@pytest.fixture(autouse=True)
def model(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("fit", "gaussians", "--method", "norm")


@pytest.fixture
def ask():
    learner = Learner(milrun.load_model("model.milrun"), milrun.load_dataset("gaussians"))
    with listening(0) as listener, Session(learner, Origin(), Path("marks.csv"), None, {}) as session:
        assert listener.getsockname()[0] == "127.0.0.1"
        server, address = server_of(session, listener)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        own = urlsplit(address)

        def request(path, body=None, query=own.query, **headers):
            headers = {"Host": own.netloc, "Origin": f"http://{own.netloc}"} | headers
            connection = HTTPConnection(own.hostname, own.port)
            sent = {name: value for name, value in headers.items() if value}
            connection.request("POST" if body else "GET", f"{path}?{query}", body, sent)
            with connection.getresponse() as response:
                return response.status

        request.port = own.port
        yield request
        server.shutdown()


def test_only_its_own_page_with_the_token_is_answered(ask):
    rebound = f"site.example:{ask.port}"
    for stranger in (
        {"query": ""},
        {"query": "token=%C3%A9"},
        {"Host": rebound, "Origin": f"http://{rebound}"},
        {"Origin": "http://site.example"},
        {"Origin": "null"},
    ):
        assert {ask(path, **stranger) for path in ("/", "/values", "/status", "/pictures/0")} == {403}
        assert {ask(path, ANSWER, **stranger) for path in ("/answer", "/undo", "/save")} == {403}
    assert ask("/answer", ANSWER, Origin=None) == 403
    assert not Path("marks.csv").exists()
    assert (ask("/", Origin=None), ask("/answer", ANSWER)) == (200, 200)
    assert Path("marks.csv").read_text().splitlines() == ["bag_id,instance_id,label,answer", "1,2,1,key"]


def test_no_file_is_served_by_name(ask):
    paths = ("/model.milrun", "/static/page.js", "/pictures/../model.milrun", "/pictures/0", "/pictures/-1")
    assert set(map(ask, paths)) == {404}


def test_what_is_no_answer_is_not_written(ask):
    for body in (
        "{",
        "[0, 1]",
        '[0, 99, 0, "key"]',
        '[-1, 0, 0, "key"]',
        '[0, 0, 1, "key"]',
        '[0, 0, 0, "=1"]',
    ):
        assert ask("/answer", body) in (400, 409)
    assert not Path("marks.csv").exists()


def test_a_file_that_is_spoilt_meanwhile_is_left_alone(ask):
    Path("marks.csv").write_text("mine")
    assert ask("/answer", ANSWER) == 409
    assert Path("marks.csv").read_text() == "mine"


def test_mistakes_are_refused_before_it_serves(run):
    def refusal(*flags, model="model.milrun"):
        return run("review", model, "gaussians", *flags, status=2).stderr

    Path("link.milrun").symlink_to("model.milrun")
    for out in ("model.milrun", "link.milrun"):
        assert "the model under review" in refusal("--out", out, "--force")
    assert "no file of marks" in refusal("--marks", "model.milrun")
    with listening(0) as taken:
        assert "Cannot listen on port" in refusal("--port", taken.getsockname()[1])
    run("fit", "gaussians", "--method", "simple-mi", "--no-tune", "--out", "model-reviewed.milrun")
    assert "already exists" in refusal()
    assert "no instances to mark" in refusal(model="model-reviewed.milrun")
