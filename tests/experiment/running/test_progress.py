import queue

from milrun.experiment.running import progress


def test_the_time_remaining_allows_for_smaller_problems_to_come(monkeypatch, capsys):
    clock = iter([0, 100, 160])
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    with progress.fold_progress([600, 600, 100, 100], shown=True) as advance:
        advance(1, "first")
        advance(0, "second")
    assert (
        capsys.readouterr().err.splitlines()[-1] == "2/4 folds, 0:02:40 elapsed, 0:00:20 remaining (second)"
    )


def test_a_slow_first_fold_is_explained_and_a_quick_one_is_not(monkeypatch):
    said = queue.Queue()
    monkeypatch.setattr(progress, "say", said.put)
    with progress.fold_progress([1], shown=True) as advance:
        advance(0, "quick")
    assert said.get_nowait().startswith("1/1 folds") and said.empty()
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    with progress.fold_progress([1], shown=True):
        assert "compiled" in said.get(timeout=60)
