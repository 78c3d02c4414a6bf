import pytest

from pyclassifiability import InputError
from pyclassifiability.report.folder import ResultFolder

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


def test_a_file_that_the_user_edited_is_theirs(folder):
    (folder.path / "b.csv").write_text("edited")
    with pytest.raises(InputError, match="has been edited"):
        folder.replace(RUN, {"b.csv": writing("second")})
    folder.replace(RUN, {"a.csv": writing("second")})
    assert texts(folder.path)["b.csv"] == "edited"


def test_another_analysis_does_not_replace_this_one(folder):
    with pytest.raises(InputError, match="holds the results of 'compare'"):
        ResultFolder(folder.path, "validate").check([])
