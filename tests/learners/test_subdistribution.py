"""Fine-Gray variances against those that crr computes itself."""

import numpy as np
import pandas as pd
import pytest

from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.learners import subdistribution
from pyclassifiability.learners.regression import estimate
from tests.live_r import live_r

COLUMNS = ["age", "node", "score"]
SCRIPT = """
  for (name in unique(d$cohort)) with(d[d$cohort == name, ], {
    x <- cbind(age, node, score)
    emit(paste(name, "errors", sep = "_"), sqrt(diag(crr(time, status, x, gtol = 1e-10)$var)))
    drift <- function(times) matrix(rank(times) / length(times) - 0.5, length(times), 3)
    fit <- crr(time, status, scale(x), scale(x), drift, gtol = 1e-10)
    emit(paste(name, "drifts", sep = "_"), fit$coef[4:6])
    emit(paste(name, "covariance", sep = "_"), fit$var[4:6, 4:6])
  })
"""


def drawn(patients=120):
    rng = np.random.default_rng(4)
    x = rng.normal(60, 10, patients), rng.integers(2, size=patients), rng.normal(size=patients)
    frame = pd.DataFrame(dict(zip(COLUMNS, x, strict=True)))
    risk = np.exp(0.7 * frame.score + frame.node)
    ends = rng.exponential([12 + 0 * risk, 14 / risk, 20 + 0 * risk])
    return frame.assign(time=ends.min(axis=0), status=ends.argmin(axis=0))


COHORTS = {
    "distinct": drawn(),
    "tied": drawn().assign(time=lambda d: np.ceil(d.time)),
    "uncensored": drawn().assign(status=lambda d: d.status.replace(0, 2)),
}


@pytest.fixture(scope="module")
def r():
    together = pd.concat(COHORTS, names=["cohort"]).reset_index(level="cohort")
    return live_r(SCRIPT, ["cmprsk"], d=together)


def arrays(name):
    frame = COHORTS[name]
    outcome = Outcome("competing risks", frame.status.to_numpy(), frame.time.to_numpy())
    return frame[COLUMNS].to_numpy(), outcome


@pytest.mark.parametrize("block_cells", [1000, 2**16])
@pytest.mark.parametrize("name", COHORTS)
def test_variances_are_crrs(r, name, block_cells, monkeypatch):
    monkeypatch.setattr(subdistribution, "_BLOCK_CELLS", block_cells)
    x, outcome = arrays(name)
    fit = estimate(x, outcome, standard_errors=True)
    assert fit.standard_errors == pytest.approx(r[f"{name}_errors"], rel=1e-6)
    drifts, covariance = subdistribution.drifts(x, outcome, fit.coefficients)
    assert drifts == pytest.approx(r[f"{name}_drifts"], abs=1e-5)
    assert covariance.ravel() == pytest.approx(r[f"{name}_covariance"], abs=1e-5)


def test_an_aliased_column_has_no_error_and_changes_no_other(r):
    x, outcome = arrays("tied")
    errors = estimate(np.c_[x, 2 * x[:, 0]], outcome, standard_errors=True).standard_errors
    assert errors == pytest.approx([*r["tied_errors"], np.nan], rel=1e-6, nan_ok=True)
