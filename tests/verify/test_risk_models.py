"""Risk models against R's survival and riskRegression, through `verify` and `export`."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyclassifiability as pc
from pyclassifiability.cli.main import main
from r_bridge import RUnavailableError
from r_bridge.installation import rscript
from tests.added_value.cohorts import HORIZON, simulated_cohort

FIRST = Path(__file__).parents[1] / "stored/format-1"
AWKWARD = "`); stop('no') #"


def patients(outcome, seed=1):
    source = simulated_cohort(outcome, "planted", patients=150, genes=0, seed=seed)
    clinical = source.clinical.assign(marker=source.marker, status=source.outcome.status)
    clinical[AWKWARD] = pd.cut(clinical.pop("x2"), [-9, -0.5, 0.5, 9], labels=list("abc"))
    return clinical.assign(x1=np.exp(clinical["x1"]), time=np.ceil(source.outcome.time * 4) / 4)


def analysed(outcome, interactions=(), **stated):
    stated |= {"time": "time", "event": "status", "event_value": 1, "marker": "marker"}
    cohort = pc.Cohort(None, patients(outcome), variables=["x0", "x1", AWKWARD], **stated)
    forms = {"splines": "x0", "log": "x1", "interactions": interactions}
    return pc.added_value(cohort, horizon=HORIZON, repeats=1, jobs=1, **forms)


def verified(folder):
    try:
        return pc.verify(folder)
    except RUnavailableError as error:
        pytest.skip(str(error))


def checked(found):
    return dict(found.stages[["stage", "checked"]].to_numpy())


@pytest.fixture(scope="module")
def cox(tmp_path_factory):
    result = analysed("time to event", ["x0:x1"], strata=AWKWARD, censor_at=HORIZON)
    result.save(folder := tmp_path_factory.mktemp("cox"))
    return folder


def test_an_edited_risk_is_the_only_divergence_of_a_cox_model(cox, tmp_path):
    shutil.copytree(cox, tmp_path, dirs_exist_ok=True)
    risks = pd.read_csv(tmp_path / "patient_risks.csv")
    risks.loc[7, "apparent"] += 0.001
    risks.to_csv(tmp_path / "patient_risks.csv", index=False)
    found = verified(tmp_path)
    assert checked(found) == {"risks": 3, "auc": 3, "brier": 3, "c_index": 3}
    assert found.stages["agreeing"].tolist() == [2, 3, 3, 3]
    assert "the combined model's risk for sample '1-1'" in found.first_divergence


def test_a_fine_gray_model_agrees(tmp_path):
    analysed("competing risks", competing_value=2).save(tmp_path)
    found = verified(tmp_path)
    assert found.agrees, found
    assert checked(found) == {"risks": 3, "auc": 3, "brier": 3}
    assert "c_index" in found.unchecked


def test_a_logistic_model_with_a_learnt_score_agrees(tmp_path):
    pc.added_value(pc.simulate("additive", genes=60), repeats=1, jobs=1).save(tmp_path)
    found = verified(tmp_path)
    assert found.agrees, found
    assert "the gene score" in found.unchecked


def test_the_exported_script_repeats_a_validation_with_r_alone(cox, tmp_path):
    result = pc.validate(pc.load_model(cox / "model.json"), patients("time to event", seed=2))
    result.save(tmp_path / "run")
    pc.export(tmp_path / "run", tmp_path / "r")
    done = subprocess.run([rscript(), "risk.R"], cwd=tmp_path / "r", capture_output=True, text=True)
    if done.returncode == 10:
        pytest.skip(f"needs the R package {done.stdout}")
    assert done.returncode == 0, done.stderr
    both = pd.read_csv(tmp_path / "r/r-measures.csv").merge(result.measures)
    assert len(both) == 9
    assert both["values"].to_numpy() == pytest.approx(both["validated"].to_numpy(), abs=1e-8)


def test_what_cannot_be_checked_is_refused(cox, capsys):
    assert main(["verify", str(cox), "--all"]) == 2
    assert "checked whole" in capsys.readouterr().err
    with pytest.raises(pc.InputError, match="release 1"):
        pc.verify(FIRST / "added-value")
