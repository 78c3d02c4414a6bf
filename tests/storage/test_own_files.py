import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

import pyclassifiability as pc
from pyclassifiability.scratch import scratch_folder
from pyclassifiability.storage.folder import write_predictions
from tests.processes import have_ended

STORED = Path(__file__).parents[1] / "stored/format-1"
RISKS = pd.DataFrame(
    {"sample": ["01", "NA"], "risk": [0.25, None], "horizon": 36.0, "needs_expression": False}
)
FIRST_RELEASE = "sample,risk,horizon,needs_expression\n01,0.25,36.0,False\nNA,,36.0,False\n"


def test_predictions_replace_earlier_ones_whatever_their_columns(tmp_path):
    write_predictions(RISKS, tmp_path / "p.csv")
    write_predictions(RISKS.assign(risk=0.5, note="new"), tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv")["risk"].tolist() == [0.5, 0.5]


@pytest.mark.parametrize("written_here", [True, False])
@pytest.mark.parametrize(
    "text", [FIRST_RELEASE.replace("0.25", "0.3"), FIRST_RELEASE + "mine,1,1,False\n", ""]
)
def test_predictions_never_replace_the_user_s_work(tmp_path, text, written_here):
    if written_here:
        write_predictions(RISKS, tmp_path / "p.csv")
    (tmp_path / "p.csv").write_text(text)
    before = sorted(tmp_path.iterdir())
    with pytest.raises(pc.InputError, match="will not be replaced"):
        write_predictions(RISKS, tmp_path / "p.csv")
    assert (tmp_path / "p.csv").read_text() == text
    assert sorted(tmp_path.iterdir()) == before


def test_the_same_predictions_replace_release_1_s(tmp_path):
    (tmp_path / "p.csv").write_text(FIRST_RELEASE)
    write_predictions(RISKS.assign(note="new"), tmp_path / "p.csv")
    assert "note" in pd.read_csv(tmp_path / "p.csv")


def test_a_result_folder_keeps_its_model(tmp_path):
    folder = shutil.copytree(STORED / "added-value", tmp_path / "results")
    (tmp_path / "link.json").symlink_to(folder / "model.json")
    model = pc.load_model(STORED / "models/clinical.json")
    for path in (folder / "model.json", tmp_path / "link.json"):
        with pytest.raises(pc.InputError, match="one of the results"):
            model.save(path)
    model.save(folder / "other.json")
    model.save(folder / "other.json")
    assert (folder / "model.json").read_bytes() == (STORED / "added-value/model.json").read_bytes()


@pytest.mark.parametrize("watcher_dies", [False, True])
def test_a_scratch_folder_does_not_outlive_a_kill(tmp_path, watcher_dies):
    code = """
import pathlib, sys
from pyclassifiability.scratch import scratch_folder
with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "patients.csv").touch()
    print(flush=True)
    input()
"""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "process_group": 0}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **options) as process:
        process.stdout.readline()
        with scratch_folder(tmp_path):
            assert list(tmp_path.glob("*/patients.csv"))
        (watcher,) = psutil.Process(process.pid).children()
        if watcher_dies:
            watcher.kill()
        os.killpg(process.pid, signal.SIGKILL)
    assert have_ended([watcher])
    if watcher_dies:
        with scratch_folder(tmp_path):
            pass
    assert not list(tmp_path.iterdir())
