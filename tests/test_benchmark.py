"""The benchmark scores a model as others did on the same folds, and resumes from its cache."""

import pandas as pd
import pytest

from benchmarks.real_cohorts import SURVIVAL, Task, fill, grid_of
from tests.shared_data import shared


def test_the_clinical_model_has_the_peers_c_index_and_is_fitted_once(tmp_path):
    tasks = [Task(shared("benchmark/ovarian_tcga_mirna"), SURVIVAL)]
    fill(tmp_path, tasks, ["clinical"])
    grid = grid_of(tmp_path, tasks)
    peers = pd.read_csv(shared("benchmark/peers.csv"), index_col="cohort")["clinical"]
    assert grid["c_index"][0] == pytest.approx(peers["ovarian_tcga_mirna"], abs=1e-4)
    assert grid["c_index"].nunique() == 3

    fill(tmp_path, tasks, ["clinical"])
    assert grid_of(tmp_path, tasks)["seconds"].tolist() == grid["seconds"].tolist()
