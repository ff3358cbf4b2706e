import os
import stat

import pytest

from milrun.errors import MilrunError
from milrun.files import atomic_write, write_together


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o440])
def test_a_replaced_file_keeps_its_permissions(mode, tmp_path):
    (path := tmp_path / "a").touch()
    path.chmod(mode)
    atomic_write(path, "one")
    write_together({path: ["t", b"wo"]})
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("two", mode)


def test_a_failure_while_writing_leaves_every_file_as_it_was(tmp_path):
    def full_disk():
        yield "new"
        raise OSError(28, "No space left on device")

    write_together({tmp_path / name: "old" for name in "abc"})
    with pytest.raises(MilrunError, match="b: No space left"):
        write_together({tmp_path / "a": "new", tmp_path / "b": full_disk()}, stale=[tmp_path / "c"])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys("abc", "old")


def test_at_no_moment_do_old_and_new_files_lie_together(tmp_path, monkeypatch):
    write_together({tmp_path / name: "old" for name in "abcz"})
    moments = []

    def watched(step):
        def then_look(*arguments):
            step(*arguments)
            moments.append({path.name: path.read_text() for path in tmp_path.glob("?")})

        return then_look

    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    write_together({tmp_path / name: "new" for name in "abz"}, stale=[tmp_path / "c"])
    assert len(moments) == 7
    assert all(len(set(files.values())) == 1 and "z" in files for files in moments if files)
    assert moments[-1] == dict.fromkeys("abz", "new")
