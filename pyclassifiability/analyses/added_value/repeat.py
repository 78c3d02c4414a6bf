"""One repeat of a validation scheme: a worker's task."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from pyclassifiability.analyses.added_value.options import Options
from pyclassifiability.analyses.added_value.problems import problems_of
from pyclassifiability.analyses.added_value.schemes import corrects_optimism, resamples
from pyclassifiability.analyses.added_value.scoring import Grid, Predicted, Scores, score
from pyclassifiability.arrays import Floats, Ints
from pyclassifiability.measures.sample import bootstrap_weights
from pyclassifiability.models.risk.fitting import RiskStudy, UnfittableError
from pyclassifiability.models.risk.model import RISK_MODELS, RiskModel


@dataclass(frozen=True)
class Plan:
    """What every repeat shares."""

    study: RiskStudy
    options: Options
    grid: Grid


@dataclass
class Repeat:
    """What a repeat found. It has no ``scores`` if none of its fits could be made and scored.

    ``risks`` is patients x models, NaN for patients who were not held out. ``own_scores`` are a
    bootstrap model's on its own sample, for Harrell's correction.
    """

    risks: Floats
    fits: int = 0
    scored: int = 0
    scores: Scores | None = None
    own_scores: Scores | None = None
    genes: list[Ints] = field(default_factory=list)
    problems: Counter[tuple[str, str]] = field(default_factory=Counter)
    failures: list[tuple[int, str]] = field(default_factory=list)


def run_repeat(plan: Plan, number: int) -> Repeat:
    """Fit everything anew in each of the repeat's training sets, and score what they predict."""
    study = plan.study
    repeat = Repeat(np.full((len(study.outcome), len(RISK_MODELS)), np.nan))
    planned = resamples(study, plan.options, number)
    parts: dict[int, Predicted] = {}
    for fold, resample in enumerate(planned, start=1):
        try:
            fit = study.fit(resample.training, resample.seed)
        except UnfittableError as error:
            repeat.failures.append((fold, str(error)))
            continue
        part = parts[fold] = predicted(study, fit.model, resample.scored)
        repeat.fits += 1
        repeat.problems.update(problems_of(fit, part.inputs))
        if fit.model.gene_score is not None:
            repeat.genes.append(fit.model.gene_score.genes)
        repeat.risks[part.rows] = risks(part)
    if not parts:
        return repeat

    rows = np.concatenate([part.rows for part in parts.values()])
    if not study.outcome.take(rows).can_be_scored(study.horizon):
        repeat.failures += [
            (fold, "the held-out patients lack cases or controls") for fold in parts
        ]
        return repeat
    weights = bootstrap_weights(len(study.outcome), plan.options.seed)
    repeat.scored = len(rows)
    repeat.scores = score(list(parts.values()), study.outcome, weights, plan.grid)
    if corrects_optimism(study, plan.options):
        own = predicted(study, parts[1].model, planned[0].training)
        repeat.own_scores = score([own], study.outcome, weights[:, :1], plan.grid)
        repeat.risks[own.rows] = np.nan
    return repeat


def predicted(study: RiskStudy, model: RiskModel, rows: Ints) -> Predicted:
    """These rows as the model sees them."""
    inputs = study.patients.clinical[rows]
    if study.scorer is not None and model.gene_score is not None:
        inputs = np.column_stack([inputs, study.scorer.values(model.gene_score, rows)])
    return Predicted(model, rows, inputs)


def risks(part: Predicted) -> Floats:
    """Patients x the four models."""
    regressions = (part.model.regressions[name] for name in RISK_MODELS)
    return np.column_stack(
        [r.risk(r.predictor(part.inputs), part.model.horizon) for r in regressions]
    )
