"""What a worker does for one fold. Workers import this, so it stays clear of pandas."""

from dataclasses import dataclass

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.models.catalogue import MODELS
from pyclassifiability.models.problems import Problem
from pyclassifiability.models.router import fit_router
from pyclassifiability.models.training import Study

NO_ROUTER = -1


@dataclass(frozen=True)
class FoldTask:
    """Hold out these rows from the group ``among`` (by default, everyone).

    Above 0, ``permutation`` numbers a shuffle of the patients' data against their outcomes.
    """

    models: tuple[str, ...]
    held_out: Ints
    among: Bools | None = None
    permutation: int = 0


@dataclass(frozen=True)
class FoldFit:
    """``poor`` and ``probability`` are models by held-out patients. ``genes`` were selected."""

    poor: Bools
    probability: Floats
    router: int
    hard: Bools
    problems: list[tuple[str, str]]
    genes: Ints


def fit_fold(study: Study, task: FoldTask) -> FoldFit:
    held_out = task.held_out.astype(np.int64)
    if task.permutation:
        # Outcomes take their folds along, so folds stay stratified.
        study, moved_to = study.shuffled(task.permutation)
        held_out = moved_to[held_out]
    members = np.ones(len(study.poor), dtype=bool) if task.among is None else task.among.copy()
    members[held_out] = False
    training, patients = study.training_set(np.flatnonzero(members)), study.patients.take(held_out)

    predictions, problems = [], []
    for name in task.models:
        model = MODELS[name](training)
        predictions.append(model.predict(patients))
        problems += [(name, problem) for problem in model.problems]
        if predictions[-1].unseen_level:
            problems.append((name, Problem.UNSEEN_LEVEL.value))

    router, hard = NO_ROUTER, np.zeros(len(held_out), dtype=bool)
    if "multistep" in task.models and training.router.variable is not None:
        router, hard = training.router.variable, training.router.hard(patients.clinical)
    poor = np.array([prediction.poor for prediction in predictions])
    probability = np.array([prediction.probability for prediction in predictions])
    genes = held_out[:0]
    if task.models != ("clinical",) and task.among is None and not task.permutation:
        genes = training.expression_model.scorer.genes
    return FoldFit(poor, probability, router, hard, problems, genes)


def shuffled_router_gain(study: Study, permutation: int) -> float:
    """The best router's gain in AIC once the errors are shuffled.

    They are shuffled within each class: otherwise any prognostic variable would pass for a router
    whenever the gene classifier favours one class.
    """
    whole = study.whole()
    generator = np.random.default_rng([study.seed, permutation])
    wrong = whole.wrong.copy()
    for members in (whole.poor, ~whole.poor):
        wrong[members] = generator.permutation(wrong[members])
    return fit_router(whole.coding, whole.clinical, wrong, cut=None).aic_gain
