"""A result in two or three plain sentences, with which its report opens."""

from dataclasses import dataclass

import pandas as pd

from pyclassifiability.analyses.added_value.result import RiskValidation
from pyclassifiability.analyses.added_value.verdict import among_several, with_miscalibration
from pyclassifiability.analyses.compare.over_time import RiskComparison
from pyclassifiability.analyses.compare.result import Comparison, RoutingVerdict
from pyclassifiability.analyses.for_whom.answer import ForWhom
from pyclassifiability.analyses.result import Result
from pyclassifiability.analyses.validate.pooled import GAIN, PooledValidation
from pyclassifiability.analyses.validate.result import Validation, ValidationOverTime
from pyclassifiability.cohort.wording import counted
from pyclassifiability.learners.catalogue import PAPER_MODELS
from pyclassifiability.measures import Estimate
from pyclassifiability.report.cells import sentence_case
from pyclassifiability.report.labels import PHRASES

_MOST_MARKERS = 3
_RISK_HEADLINES = {
    "adds value": "{} adds value",
    "carries information": "{} carries information, but a gain in accuracy is not shown",
    "no evidence": "no evidence that {} adds value",
    "too few events": "too few events to tell whether {} adds value",
}


@dataclass(frozen=True)
class Answer:
    """The headline starts in lower case, as a verdict does; the page capitalises it."""

    headline: str
    text: str
    further: str = ""


def of_comparison(result: Comparison) -> Answer:
    table = result.performance.set_index("model")
    best = str(table["balanced_error"].idxmin())
    error = Estimate(*table[["balanced_error", "lower", "upper"]].loc[best])
    lowest = "had a balanced error of" if len(table) == 1 else "had the lowest balanced error,"
    sentences = [f"{_subject(best)} {lowest} {_against_chance(error)}."]
    if result.verdict is not None:
        sentences.insert(0, _routing(result.verdict, table["balanced_error"]))
    if result.rule is not None:
        sentences.append(_rule(result.rule, result.patients))
    else:
        sentences.append("The multi-step model was not run, so routing was not put to the test.")
    return _opening_for_whom(result, sentences)


def _opening_for_whom(result: Comparison, sentences: list[str]) -> Answer:
    """The paper's verdict heads the page only where nothing was asked about subgroups."""
    models = f"{counted(len(result.performance), 'model')} of prognosis, cross-validated"
    if result.subgroups is None:
        return Answer(str(result.verdict or models), " ".join(sentences))
    headline = "no sign that the genes suit some patients better"
    if result.modifier is not None:
        headline = f"the genes' value depends on {result.cohort.dictionary.label(result.modifier)}"
    verdict = [f"The paper's multi-step verdict: {result.verdict}."] if result.verdict else []
    return Answer(headline, _for_whom(result), " ".join([*sentences, *verdict]))


def of_comparison_over_time(result: RiskComparison) -> Answer:
    c_indexes = result.performance.set_index("model")["c_index"]
    best, gains = str(c_indexes.idxmax()), result.gains()
    highest = "a c-index of" if len(c_indexes) == 1 else "the highest c-index,"
    sentences = [f"{_subject(best)} had {highest} {_in_words(result.estimate('c_index', best))}."]
    if best in gains:
        sentences.append(f"Its gain over the clinical model was {_in_words(gains[best])}.")
    if result.verdict is not None:
        sentences.append(
            "Sending each patient to either the genes or the clinical data gave "
            f"{c_indexes['multistep']:.3f}, against {c_indexes['expression']:.3f} for the genes "
            f"alone and {c_indexes['clinical']:.3f} for the clinical data alone."
        )
    if result.rule is not None:
        sentences.append(_rule(result.rule, result.patients))
    return _opening_for_whom(result, sentences)


def of_validation_over_time(result: ValidationOverTime) -> Answer:
    c_index, slope, ratio = (
        result.estimate(measure, result.model.name)
        for measure in ("c_index", "calibration_slope", "observed_expected")
    )
    text = (
        f"{_subject(result.model.name)}, applied unchanged to {len(result.cohort):,} new patients, "
        f"had a c-index of {_in_words(c_index)}, where guessing gives 0.5. Its calibration slope "
        f"was {slope.value:.2f}, and observed over expected events {ratio.value:.2f}; both are 1 "
        "for true risks."
    )
    beat = "the model beat" if c_index.lower > 0.5 else "no evidence that the model beats"
    return Answer(f"{beat} chance in new patients", text)


def of_pooled(result: PooledValidation) -> Answer:
    rival, level = ("the clinical model", 0) if result.shown == GAIN else ("chance", 0.5)
    beat = "the model beat" if result.estimate.lower > level else "no evidence that the model beats"
    text = f"The pooled {result.quantity} was {_in_words(result.estimate)}. {result.scope()}"
    return Answer(f"{beat} {rival} over {len(result.validations)} cohorts", text)


def _in_words(found: Estimate) -> str:
    return f"{found.value:.3f} (95% interval {found.lower:.3f} to {found.upper:.3f})"


def of_risk_models(result: RiskValidation) -> Answer:
    verdict, settings = result.verdict, result.model.marker_settings
    if len(result.verdicts) > 1:
        return Answer(*among_several(result.verdicts, result.cohort.dictionary), _gains(result))
    marker = "the gene score" if result.model.marker is None else "the marker"
    if settings is not None and settings.signature is not None:
        marker = "the signature"
    finding = _RISK_HEADLINES[verdict.answer].format(marker)
    if verdict.opposite_direction and verdict.answer in ("adds value", "carries information"):
        finding = f"in the opposite direction, {finding}"
    headline = with_miscalibration(finding, verdict.answer, verdict.miscalibration)
    return Answer(headline, verdict.text, _for_whom(result))


def _gains(result: RiskValidation) -> str:
    """The first few markers' gains. They come in the order given, since the best would flatter."""
    label, table = result.cohort.dictionary.label, result.verdicts.head(_MOST_MARKERS)
    gains = [
        f"{Estimate(*gain)} for “{label(marker)}”"
        for marker, *gain in table[["marker", "gain", "lower", "upper"]].to_numpy()
    ]
    measure = "c-index" if result.verdict.measure == "c_index" else "AUC"
    rest = " The table of markers has the others." * (len(result.verdicts) > len(table))
    return f"The validated gain in {measure} is {', and '.join(gains)}.{rest}"


def _for_whom(result: Result) -> str:
    return " ".join(result.for_whom()) if isinstance(result, ForWhom) else ""


def of_validation(result: Validation) -> Answer:
    table = result.measures.set_index("measure")[["validated", "lower", "upper"]]
    error, found = Estimate(*table.loc["balanced_error"]), table["validated"]
    text = (
        f"{_subject(result.model.name)}, applied unchanged to {len(result.cohort):,} new patients, "
        f"had a balanced error of {_against_chance(error)}. It recognised "
        f"{found['sensitivity']:.0%} of the patients with a poor prognosis and "
        f"{found['specificity']:.0%} of those with a good one."
    )
    beat = "the model beat" if error.upper < 0.5 else "no evidence that the model beats"
    return Answer(f"{beat} chance in new patients", text)


def _subject(model: str) -> str:
    return sentence_case(PHRASES[model])


def _against_chance(error: Estimate) -> str:
    text = f"{error.value:.0%} (95% interval {error.lower:.0%} to {error.upper:.0%})"
    if error.upper < 0.5:
        return f"{text}, where guessing gives 50%"
    side = "is worse than" if error.lower > 0.5 else "is not clearly better than"
    return f"{text}, which {side} guessing"


def _routing(verdict: RoutingVerdict, errors: pd.Series) -> str:
    routed = (
        "Sending each patient to either the genes or the clinical data gave a balanced error of "
        f"{errors['multistep']:.0%}"
    )
    if verdict is RoutingVerdict.NO_HELP:
        rival = str(errors.filter(PAPER_MODELS).drop("multistep").idxmin())
        return f"{routed}, no better than the {errors[rival]:.0%} of {PHRASES[rival]}."
    doubt = ", but chance could explain the lead" if verdict is RoutingVerdict.UNCLEAR else ""
    return (
        f"{routed}, against {errors['expression']:.0%} for the genes alone and "
        f"{errors['clinical']:.0%} for the clinical data alone{doubt}."
    )


def _rule(rule: str, patients: pd.DataFrame) -> str:
    hard = int((patients["route"] == "hard").sum())
    if hard in (0, len(patients)):
        return f"In the whole cohort {rule} for the genes to classify, so there is no split."
    return (
        f"In the whole cohort, the rule for passing over the genes is “{rule}” "
        f"({hard:,} of {len(patients):,} patients)."
    )
