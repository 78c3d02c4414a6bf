import json
import shutil
from pathlib import Path

import pytest

from pyclassifiability.cli.main import main

STORED = Path(__file__).parents[1] / "stored/format-1"
DAMAGE = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "cut in a row": lambda path: path.write_bytes(path.read_bytes()[:333]),
    "cut after a row": lambda path: path.write_bytes(
        b"".join(path.read_bytes().splitlines(keepends=True)[:-2])
    ),
    "other columns": lambda path: path.write_text("a,b\n1,2\n"),
    "a list": lambda path: path.write_text("[1]"),
}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "compare", tmp_path / "results")


def assert_refused(folder, capsys, commands=("export", "verify")):
    for command in commands:
        out = ["--out", str(folder.parent / "for R")] if command == "export" else []
        assert main([command, str(folder), *out]) == 2, command
        assert str(folder) in capsys.readouterr().err
    assert not (folder.parent / "for R").exists()


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    "name", ["run.json", "folds.csv", "predictions.csv", "analysed-cohort.npz"]
)
def test_a_damaged_file_is_bad_input(folder, capsys, name, damage):
    DAMAGE[damage](folder / name)
    assert_refused(folder, capsys)


@pytest.mark.parametrize(
    "edit",
    [
        lambda run: run.pop("format"),
        lambda run: run.pop("files"),
        lambda run: run.pop("options"),
        lambda run: run.update(format="1"),
        lambda run: run.update(format=99),
        lambda run: run.update(files=[]),
        lambda run: run["files"].update({"../outside.csv": ""}),
        lambda run: run["options"].update(seed=-1),
        lambda run: run["options"].update(models=["other"]),
        lambda run: run["options"].update(switches=None),
        lambda run: run["options"]["switches"].update(n_genes="many"),
        lambda run: run["options"]["switches"].update(other=1),
    ],
)
def test_a_record_of_the_wrong_shape_is_bad_input(folder, capsys, edit):
    run = json.loads((folder / "run.json").read_text())
    edit(run)
    (folder / "run.json").write_text(json.dumps(run))
    assert_refused(folder, capsys)


def test_export_refuses_any_table_that_was_edited(folder, capsys):
    (folder / "summary.csv").write_text((folder / "summary.csv").read_text().replace("0.", "1."))
    assert_refused(folder, capsys, ["export"])
