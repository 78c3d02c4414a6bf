"""Each measure against the accepted R function, with tied times, tied scores and censoring."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

from pyclassifiability import measures
from pyclassifiability.measures.life_table import LifeTable
from tests.live_r import live_r

HORIZON = 6
SEEDS = range(3)


def close(expected):
    return pytest.approx(expected, abs=1e-6)


def patients(seed, count=150):
    rng = np.random.default_rng(seed)
    score = rng.normal(size=count).round(1)
    ends = rng.exponential([12 + 0 * score, 10 * np.exp(-score), 25 + 0 * score])
    status = ends.argmin(axis=0)
    return pd.DataFrame(
        {
            "seed": seed,
            "time": np.ceil(ends.min(axis=0)),
            "status": status,
            "died": (status == 1).astype(int),
            "score": score,
            "risk": 1 / (1 + np.exp(0.5 - score)),
        }
    )


def for_each_seed(script, packages):
    loop = f"""for (d in split(cohorts, cohorts$seed)) {{
      put <- function(name, x) emit(paste0(name, d$seed[1]), x)
      {script}
    }}"""
    values = live_r(loop, packages, cohorts=pd.concat(map(patients, SEEDS)))
    return [
        (patients(seed), {k[:-1]: v for k, v in values.items() if k.endswith(str(seed))})
        for seed in SEEDS
    ]


@pytest.fixture(scope="module")
def survival():
    script = """
      y <- Surv(d$time, d$died)
      put("harrell", concordance(y ~ score, d, reverse = TRUE)$concordance)
      put("error", sqrt(concordance(y ~ score, d, reverse = TRUE)$var))
      put("uno", concordance(y ~ score, d, reverse = TRUE, timewt = "n/G2")$concordance)
      put("cpe", royston(coxph(y ~ score, d))["C.GH"])
      d$cloglog <- log(-log(1 - d$risk))
      cox <- coxph(y ~ cloglog, d, robust = TRUE)
      put("cox", c(coef(cox), sqrt(cox$var)))
      put("glm", coef(glm(died ~ qlogis(risk), binomial, d))[2])
      put("crr", crr(d$time, d$status, d$cloglog, gtol = 1e-12)$coef)
      early <- d$status * (d$time <= horizon)
      put("cox_early", coef(coxph(Surv(pmin(time, horizon), early == 1) ~ cloglog, d)))
      put("crr_early", crr(pmin(d$time, horizon), early, d$cloglog, gtol = 1e-12)$coef)
      put("km", 1 - survfit(y ~ 1)$surv)
      put("at_risk", survfit(y ~ 1)$n.risk)
      put("cuminc", timepoints(cuminc(d$time, d$status), sort(unique(d$time)))$est[1, ])
    """
    return for_each_seed(f"horizon <- {HORIZON}{script}", ["survival", "cmprsk"])


@pytest.fixture(scope="module")
def scored():
    script = f"""
      curve <- roc(d$died, d$score, direction = "<", quiet = TRUE)
      put("delong", ci.auc(curve)[c(2, 1, 3)])
      put("tpr", rev(curve$sensitivities))
      put("fpr", rev(1 - curve$specificities))
      put("cut", coords(curve, 0.3, ret = c("sensitivity", "specificity", "accuracy")))
      put("wilson", prop.test(sum(d$score >= 0.3 & d$died), sum(d$died), correct = FALSE)$conf.int)
      put("val", rms::val.prob(d$risk, d$died, pl = FALSE)[c("Brier", "Slope")])
      old <- plogis(round(d$score) - 0.5)
      put("moved", Hmisc::improveProb(old, d$risk, d$died)[c("nri", "idi")])
      for (event in c("died", "status")) {{
        d$event <- d[[event]]
        s <- Score(list(d$risk), Hist(time, event) ~ 1, d, times = {HORIZON}, cause = 1,
                   null.model = FALSE)
        put(event, c(s$AUC$score$AUC, s$Brier$score$Brier, s$AUC$score$se, s$Brier$score$se))
      }}
      put("wolbers", pec::cindex(list(matrix(d$risk)), Hist(time, status) ~ 1, d, cause = 1,
                                 eval.times = {HORIZON}, verbose = FALSE)$AppCindex)
    """
    return for_each_seed(script, ["prodlim", "riskRegression", "pec", "rms", "pROC"])


def standard_error(estimate):
    return (estimate.upper - estimate.lower) / 3.92


def test_concordances(survival):
    for d, r in survival:
        harrell = measures.c_index(d.died, d.score, time=d.time)
        assert harrell.value == close(r["harrell"][0])
        assert standard_error(harrell) == pytest.approx(r["error"][0], rel=0.15)
        assert measures.uno_c(d.died, d.score, time=d.time).value == close(r["uno"][0])
        assert measures.cpe(d.died, d.score, time=d.time).value == close(r["cpe"][0])


def test_calibration_slopes(survival):
    for d, r in survival:
        cox = measures.calibration_slope(d.died, d.risk, time=d.time)
        assert cox.value == close(r["cox"][0])
        assert standard_error(cox) == pytest.approx(r["cox"][1], rel=0.15)
        assert measures.calibration_slope(d.died, d.risk).value == close(r["glm"][0])
        assert measures.calibration_slope(d.status, d.risk, time=d.time).value == close(r["crr"][0])
        for event, name in (d.died, "cox_early"), (d.status, "crr_early"):
            early = measures.calibration_slope(event, d.risk, time=d.time, horizon=HORIZON)
            assert early.value == close(r[name][0])


def test_observed_risk(survival):
    for d, r in survival:
        curve = measures.cumulative_incidence(d.died, time=d.time)
        assert curve.risk == close(r["km"])
        assert curve.at_risk.tolist() == r["at_risk"].tolist()
        assert measures.cumulative_incidence(d.status, time=d.time).risk == close(r["cuminc"])
        observed, at = r["cuminc"][HORIZON - 1], {"time": d.time, "horizon": HORIZON}
        ratio = measures.observed_expected(d.status, d.risk, **at)
        assert ratio.value == close(observed / d.risk.mean())
        assert measures.calibration_curve(d.status, d.risk, groups=1, **at).observed == close(
            observed
        )


def test_two_classes(scored):
    for d, r in scored:
        assert astuple(measures.auc(d.died, d.score)) == close(r["delong"])
        curve = measures.roc_curve(d.died, d.score)
        assert curve.sensitivity == close(r["tpr"])
        assert curve.false_positive_rate == close(r["fpr"])
        found = measures.sensitivity(d.died, d.score, cutoff=0.3)
        assert astuple(found) == close([r["cut"][0], *r["wilson"]])
        assert measures.specificity(d.died, d.score, cutoff=0.3).value == close(r["cut"][1])
        assert measures.error_rate(d.died, d.score, cutoff=0.3).value == close(1 - r["cut"][2])
        assert measures.brier(d.died, d.risk).value == close(r["val"][0])
        assert measures.calibration_slope(d.died, d.risk).value == close(r["val"][1])
        old = 1 / (1 + np.exp(0.5 - d.score.round()))
        assert measures.nri(d.died, old, d.risk).value == close(r["moved"][0])
        assert measures.idi(d.died, old, d.risk).value == close(r["moved"][1])


@pytest.mark.parametrize("event", ["died", "status"])
def test_at_a_horizon(scored, event):
    for d, r in scored:
        at = {"time": d.time, "horizon": HORIZON}
        found = [measure(d[event], d.risk, **at) for measure in (measures.auc, measures.brier)]
        assert [estimate.value for estimate in found] == close(r[event][:2])
        assert list(map(standard_error, found)) == pytest.approx(r[event][2:], rel=0.15)
        curve = measures.roc_curve(d[event], d.risk, **at)
        assert np.trapezoid(curve.sensitivity, curve.false_positive_rate) == close(r[event][0])


def test_wolbers(scored):
    for d, r in scored:
        found = measures.c_index(d.status, d.risk, time=d.time, horizon=HORIZON)
        assert found.value == close(r["wolbers"][0])


def test_reference_values_on_pbc():
    r = live_r(
        """
        fitted <- function(name, terms, data, ties) {
          formula <- reformulate(terms, "Surv(time, status == 2)")
          fit <- coxph(formula, data, ties = ties, model = TRUE)
          emit_table(name, data.frame(time = data$time, died = data$status == 2, lp = predict(fit)))
          fit
        }
        six <- c("age", "log(bili)", "edema", "albumin", "stage", "copper")
        fit <- fitted("six", six, na.omit(pbc), "breslow")
        fit <- fitted("three", c("bili", "age", "edema"), pbc, "breslow")
        five <- c("age", "edema", "log(bili)", "log(albumin)", "log(protime)")
        curves <- survfit(fitted("five", five, pbc[1:312, ], "efron"), pbc[1:312, ], se.fit = FALSE)
        emit("times", curves$time)
        emit("survival", curves$surv)
        """,
        ["survival"],
    )
    six, three, five = r["six"], r["three"], r["five"]
    assert measures.cpe(six.died, six.lp, time=six.time, refit=False).value == close(0.7735923)
    harrell = measures.c_index(three.died, three.lp, time=three.time)
    assert harrell.value == pytest.approx(0.7966, abs=1e-4)
    given = five.died, 1 - r["survival"].reshape(312, -1)
    d = measures.inaccuracy(*given, time=five.time, times=r["times"]).value
    explained = measures.explained_variation(*given, time=five.time, times=r["times"]).value
    assert [d / (1 - explained), d] == close([0.3702788, 0.2209679])


@pytest.mark.parametrize("kinds", [2, 3])
def test_pseudo_values_equal_survival_s(kinds):
    generator = np.random.default_rng(kinds)
    time, status = generator.integers(1, 20, 70) * 1.0, generator.integers(0, kinds, 70)
    r = live_r(
        """fit <- survfit(Surv(time, factor(status)) ~ 1, d)
        emit("values", pseudo(fit, times = 12, type = "pstate")[, 2])""",
        ["survival"],
        d=pd.DataFrame({"time": time, "status": status}),
    )
    assert LifeTable(time, status).pseudo_values(status, 12) == pytest.approx(r["values"])
