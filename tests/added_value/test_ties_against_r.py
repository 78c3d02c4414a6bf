"""Tied quantiles and nearly tied times, against what R makes of them."""

import numpy as np
import pandas as pd
import pytest

import pyclassifiability as pc
from pyclassifiability.cohort.outcomes import tied_times
from tests.added_value.cohorts import measure
from tests.live_r import live_r

SPLINES = ["nodes", "on_the_right", "on_both", "in_the_middle"]


def fit(table, variable, **options):
    table = table.rename(index="p{}".format)
    cohort = pc.Cohort(None, table, variables=[variable], marker="age", time="time", event="died")
    return pc.added_value(cohort, horizon=5, validation="split", jobs=1, **options)


def apparent_risks(result):
    return result.patient_risks.query("model == 'combined'").apparent.to_numpy()


@pytest.fixture(scope="module")
def rotterdam():
    script = """
      d <- with(rotterdam[seq(1, 2982, 5), ], data.frame(
        time = dtime / 365.25, died = death, age, nodes, on_the_right = -nodes,
        on_both = pmin(nodes, 2) + (nodes == 1) * age / 100,
        in_the_middle = ifelse(nodes > 2, age - 55, 0), mostly_zero = pmax(nodes - 3, 0)))
      emit_table("table", d)
      put <- function(name, basis) {
        fit <- coxph(Surv(time, died) ~ basis + age, d)
        emit(name, 1 - summary(survfit(fit, d, se.fit = FALSE), times = 5)$surv)
      }
      emit("moves_knots", getRversion() >= "4.3")
      if (getRversion() >= "4.3") for (name in names(d)[4:7]) put(name, ns(d[[name]], df = 3))
      x <- d$mostly_zero
      put("mostly_zero", ns(x, knots = quantile(x[x > 0 & x < max(x)], 1:2 / 3)))
    """
    return live_r(script, ["survival", "splines"])


@pytest.mark.parametrize("variable", [*SPLINES, "mostly_zero"])
def test_splines_with_tied_quantiles(rotterdam, variable):
    if variable in SPLINES and not rotterdam["moves_knots"]:
        pytest.skip("ns moves a knot off the boundary only from R 4.3")
    result = fit(rotterdam["table"], variable, splines=[variable])
    assert apparent_risks(result) == pytest.approx(rotterdam[variable], abs=1e-6)


def test_times_that_differ_by_rounding_error():
    rng = np.random.default_rng(1)
    size, age = rng.normal(size=(2, 150))
    whole = np.ceil(rng.exponential(8 * np.exp(-size - age / 2)))
    time = whole - rng.integers(3, size=150) * 1e-11
    table = pd.DataFrame(
        {"size": size, "age": age, "time": time, "died": rng.integers(2, size=150)}
    )
    # Gaps around the tolerance, which is absolute for short times and relative for long ones.
    gaps = np.cumsum([0, 1e-8, 1e-8, 2e-8, 1e-6, 1e-5, 1e-4])
    near = pd.DataFrame({"short": 0.01 + gaps, "long": 1000 + gaps})
    r = live_r(
        """
        fit <- coxph(Surv(time, died) ~ size + age, d)
        emit("fixed", coef(fit))
        emit("unfixed", coef(update(fit, control = coxph.control(timefix = FALSE))))
        emit("c_index", concordance(fit)$concordance)
        emit("risk", 1 - summary(survfit(fit, d), times = 5)$surv)
        for (name in names(near)) emit(name, aeqSurv(Surv(near[[name]]))[, 1])
        """,
        ["survival"],
        d=table,
        near=near,
    )
    for name in near:
        assert tied_times(near[name].to_numpy()) == pytest.approx(r[name], rel=1e-14, abs=1e-14)
    result = fit(table, "size")
    coefficients = result.coefficients.query("model == 'combined'").coefficient.to_numpy()
    assert coefficients == pytest.approx(r["fixed"], abs=1e-6)
    assert coefficients != pytest.approx(r["unfixed"], abs=1e-3)
    assert measure(result, "c_index", "combined").apparent == pytest.approx(r["c_index"][0])
    assert apparent_risks(result) == pytest.approx(r["risk"], abs=1e-6)
