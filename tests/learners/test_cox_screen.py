import numpy as np
import pandas as pd
import pytest

from pyclassifiability.cohort.outcomes import Outcome
from pyclassifiability.learners.cox_screen import cox_z
from pyclassifiability.learners.expression import TopGenes
from tests.learners.arrays import on_genes, study_of_arrays
from tests.live_r import live_r

PATIENTS = 60
EVERYONE = np.arange(PATIENTS)


def draw(seed, genes=12):
    rng = np.random.default_rng(seed)
    time = rng.integers(0, 15, PATIENTS).astype(float)
    return rng.normal(size=(PATIENTS, genes)), time, rng.choice(3, PATIENTS, p=[0.3, 0.55, 0.15])


def training(expression, time, status, rows=EVERYONE):
    kind = "two classes" if time is None else "competing risks"
    return study_of_arrays(Outcome(kind, status, time), expression).training_set(rows)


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
    z = cox_z(on_genes(expression), Outcome.over_time(time, status), [EVERYONE, resampled])
    assert z == pytest.approx(np.array([r["all"], r["resampled"]]), abs=1e-9)
    score = TopGenes(5).fit(training(expression, time, status)).of(on_genes(expression))
    assert score == pytest.approx(r["score"], abs=1e-9)


def test_genes_constant_in_training_are_never_selected():
    expression, time, status = draw(3, genes=4)
    expression[:, 1] = 7.3
    expression[1:, 2] = 0.1
    assert TopGenes(5).fit(training(expression, time, status, EVERYONE[1:])).genes.tolist() == [
        0,
        3,
    ]


def test_a_tie_goes_to_the_earlier_gene():
    expression, time, status = draw(4, genes=1)
    twins = expression * [1, 3, -1] + [0, 100, 5]
    assert TopGenes(2).fit(training(twins, time, status)).genes.tolist() == [0, 1]


@pytest.mark.parametrize("timed", [True, False])
def test_no_copy_of_a_patient_informs_their_prevalidated_score(timed):
    expression, time, status = draw(5, genes=40)
    rows = np.r_[EVERYONE, 0, 0]
    status = status if timed else status % 2

    def first_patients_values(time, status):
        patients = training(expression, time if timed else None, status, rows)
        return patients.prevalidated(TopGenes(5)).values[rows == 0]

    before = first_patients_values(time, status)
    if timed:
        time[0] += 20
    else:
        status[0] = 1 - status[0]
    assert first_patients_values(time, status) == pytest.approx([before[0]] * 3, abs=1e-10)
