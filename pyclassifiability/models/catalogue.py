"""The two-class models, each a few lines over a training set."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from pyclassifiability.arrays import Bools, Floats
from pyclassifiability.models.averaged.fitting import fit_averaged
from pyclassifiability.models.averaged.model import Averaged
from pyclassifiability.models.coding import Coding
from pyclassifiability.models.combined import MultiStep, Prevalidated, as_vector
from pyclassifiability.models.expression import ExpressionModel
from pyclassifiability.models.forest import fit_forest
from pyclassifiability.models.logistic import Logistic, fit_logistic
from pyclassifiability.models.plugins import ClinicalPlugin
from pyclassifiability.models.problems import Problem
from pyclassifiability.models.training import TrainingSet

TwoClassModel = ExpressionModel | Logistic | ClinicalPlugin | Prevalidated | MultiStep | Averaged


def _cut(training: TrainingSet) -> float:
    return 0.5 if training.settings.cut == "half" else float(training.poor.mean())


def _prevalidation(training: TrainingSet) -> Prevalidated:
    coding, clinical = _with_vector(training)
    settings = training.settings
    if settings.select_vector or settings.clinical_classifier is not None:
        model = training.fit_clinical(coding, clinical)
    else:
        vector = [column for column in coding.columns if column not in training.coding.columns]
        kept = Coding((*training.clinical_model.coding.columns, *vector))
        model = fit_logistic(kept, clinical, training.poor)
    return Prevalidated(
        training.expression_model, settings.vector, replace(model, cut=_cut(training))
    )


def _forest(training: TrainingSet) -> Prevalidated:
    forest = fit_forest(*_with_vector(training), training.poor, training.seed)
    forest = replace(forest, cut=_cut(training))
    return Prevalidated(training.expression_model, training.settings.vector, forest)


def _multistep(training: TrainingSet) -> MultiStep:
    hard = training.router.hard(training.clinical)
    problems = []

    def group_or_all(members: Bools, problem: Problem) -> TrainingSet:
        if group := training.group(members):
            return group
        problems.append(problem.value)
        return training

    for_easy = group_or_all(~hard, Problem.SMALL_EASY_GROUP).expression_model
    if training.settings.clinical_on_all:
        for_hard = training.clinical_model
    else:
        for_hard = group_or_all(hard, Problem.SMALL_HARD_GROUP).clinical_model
    for_hard = replace(for_hard, cut=_cut(training))
    return MultiStep(training.router, for_easy, for_hard, (*problems, *for_hard.problems))


def _with_vector(training: TrainingSet) -> tuple[Coding, Floats]:
    vector = as_vector(training.prevalidated_scores, training.settings.vector)
    clinical = np.column_stack([training.clinical, vector])
    return Coding.learn(clinical, [*training.study.is_factor, False]), clinical


MODELS: dict[str, Callable[[TrainingSet], TwoClassModel]] = {
    "expression": lambda training: training.expression_model,
    "clinical": lambda training: replace(training.clinical_model, cut=_cut(training)),
    "prevalidation": _prevalidation,
    "forest": _forest,
    "multistep": _multistep,
    "averaged": fit_averaged,
}
