import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pyclassifiability import InputError
from pyclassifiability.storage.folder import ResultFolder, holding, read_record

RUN = {"package": "pyclassifiability", "format": 1, "analysis": "compare"}


def writing(text):
    return lambda path: path.write_text(text)


def texts(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != "run.json"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    folder = ResultFolder(tmp_path, "compare")
    folder.replace(RUN, {"a.csv": writing("first"), "b.csv": writing("first")})
    return folder


def test_a_rerun_replaces_our_files_only(folder):
    folder.replace(RUN, {"a.csv": writing("second")})
    assert texts(folder.path) == {"a.csv": "second", "notes.txt": "mine"}


def test_a_failure_while_writing_leaves_the_earlier_run_whole(folder):
    before = texts(folder.path)
    with pytest.raises(ZeroDivisionError):
        folder.replace(RUN, {"a.csv": writing("second"), "b.csv": lambda path: 1 / 0})
    assert texts(folder.path) == before


@pytest.mark.parametrize("renames", range(1, 4))
@pytest.mark.parametrize("earlier", [True, False])
def test_a_stop_between_two_renames_does_not_block_the_next_run(
    folder, monkeypatch, renames, earlier
):
    folder = folder if earlier else ResultFolder(folder.path / "new", "compare")
    allowed = iter([os.replace] * renames)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda *paths: next(allowed)(*paths))
        with pytest.raises(StopIteration):
            folder.replace(RUN, {"a.csv": writing("second"), "c.csv": writing("second")})
    with pytest.raises(InputError, match="half written"):
        read_record(folder.path)
    folder.replace(RUN, {"a.csv": writing("third")})
    assert texts(folder.path) == {"a.csv": "third"} | ({"notes.txt": "mine"} if earlier else {})


def test_one_run_holds_a_folder(folder):
    with holding(folder.path), ThreadPoolExecutor() as other:
        folder.replace(RUN, {"a.csv": writing("second")})
        with pytest.raises(InputError, match="Another run is using"):
            other.submit(folder.replace, RUN, {}).result()
    assert texts(folder.path)["a.csv"] == "second"


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_killed_run_s_leavings_are_cleared_even_without_locks(folder, monkeypatch, number):
    def flock(*_):
        raise OSError(number, "no locks here")

    monkeypatch.setattr("fcntl.flock", flock)
    (folder.path / ".writing-abc").mkdir()
    for name in (".writing-abc/patients.csv", ".writing-abc/.in-use", ".pyclassifiability.lock"):
        (folder.path / name).touch()
    folder.replace(RUN, {"a.csv": writing("second")})
    assert texts(folder.path) == {"a.csv": "second", "notes.txt": "mine"}


def test_a_file_that_the_user_edited_is_theirs(folder):
    (folder.path / "b.csv").write_text("edited")
    with pytest.raises(InputError, match="has been edited"):
        folder.replace(RUN, {"b.csv": writing("second")})
    folder.replace(RUN, {"a.csv": writing("second")})
    assert texts(folder.path)["b.csv"] == "edited"


def test_another_analysis_does_not_replace_this_one(folder):
    with pytest.raises(InputError, match="holds the results of 'compare'"):
        ResultFolder(folder.path, "validate").check([])
