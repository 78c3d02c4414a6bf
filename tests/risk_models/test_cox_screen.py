import numpy as np
import pandas as pd
import pytest

from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.models.ranking import GeneRanking
from pyclassifiability.models.risk.cox_screen import cox_z
from pyclassifiability.models.risk.gene_score import GeneScorer
from tests.live_r import live_r

PATIENTS = 60
EVERYONE = np.arange(PATIENTS)


def draw(seed, genes=12):
    rng = np.random.default_rng(seed)
    time = rng.integers(0, 15, PATIENTS).astype(float)
    return rng.normal(size=(PATIENTS, genes)), time, rng.choice(3, PATIENTS, p=[0.3, 0.55, 0.15])


def scorer(expression, time, status, count=5):
    kind = "two classes" if time is None else "competing risks"
    return GeneScorer(GeneRanking(expression, count), Outcome(kind, status, time))


def test_statistics_and_score_equal_one_coxph_per_gene():
    expression, time, status = draw(1)
    resampled = np.random.default_rng(2).choice(EVERYONE, PATIENTS)
    r = live_r(
        """
        z_of <- function(rows) sapply(genes[rows, ], function(x) {
          fit <- coxph(Surv(time, status == 1) ~ x, d[rows, ])
          sign(coef(fit)) * sqrt(fit$score)
        })
        emit("resampled", z_of(d$resampled + 1))
        emit("all", z <- z_of(seq_len(nrow(d))))
        top <- order(-abs(z))[1:5]
        emit("score", scale(scale(genes[, top]) %*% z[top]))
        """,
        ["survival"],
        genes=pd.DataFrame(expression),
        d=pd.DataFrame({"time": time, "status": status, "resampled": resampled}),
    )
    z = cox_z(expression, time, status, [EVERYONE, resampled])
    assert z == pytest.approx(np.array([r["all"], r["resampled"]]), abs=1e-9)
    score = scorer(expression, time, status).fit(EVERYONE).score(expression)
    assert score == pytest.approx(r["score"], abs=1e-9)


def test_genes_constant_in_training_are_never_selected():
    expression, time, status = draw(3, genes=4)
    expression[:, 1] = 7.3
    expression[1:, 2] = 0.1
    assert scorer(expression, time, status).fit(EVERYONE[1:]).genes.tolist() == [0, 3]


def test_a_tie_goes_to_the_earlier_gene():
    expression, time, status = draw(4, genes=1)
    twins = expression * [1, 3, -1] + [0, 100, 5]
    assert scorer(twins, time, status, count=2).fit(EVERYONE).genes.tolist() == [0, 1]


@pytest.mark.parametrize("timed", [True, False])
def test_no_copy_of_a_patient_informs_their_prevalidated_score(timed):
    expression, time, status = draw(5, genes=40)
    rows = np.r_[EVERYONE, 0, 0]
    status = status if timed else status % 2

    def first_patients_values(time, status):
        values = scorer(expression, time if timed else None, status).prevalidate(rows, seed=1)[1]
        # The two-class score has one divisor for everyone, which any outcome can move.
        return values[rows == 0] / (1 if timed else np.abs(values[0]))

    before = first_patients_values(time, status)
    if timed:
        time[0] += 20
    else:
        status[0] = 1 - status[0]
    assert first_patients_values(time, status) == pytest.approx([before[0]] * 3, abs=1e-10)
