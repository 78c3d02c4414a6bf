"""Every model's held-out predictions, with each distinct fold fitted once."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pyclassifiability.analyses.compare.fold_fits import NO_ROUTER, FoldFit, FoldTask, fit_fold
from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.models.training import Study
from pyclassifiability.resampling.folds import Folds
from pyclassifiability.resampling.workers import Workers


@dataclass(frozen=True)
class HeldOut:
    """Arrays are repeats by patients, with models first where they differ. Counts are of folds."""

    models: tuple[str, ...]
    folds: Folds
    poor: Bools
    probability: Floats
    router: Ints
    hard: Bools
    router_counts: Counter[int]
    problem_counts: Counter[tuple[str, str]]
    gene_counts: Counter[int]

    @classmethod
    def gather(cls, models: tuple[str, ...], folds: Folds, fits: Iterable[FoldFit]) -> "HeldOut":
        """``fits`` answers ``folds.distinct``, in order."""
        shape = folds.assignment.shape
        held_out = cls(
            models,
            folds,
            poor=np.zeros((len(models), *shape), dtype=bool),
            probability=np.full((len(models), *shape), np.nan),
            router=np.full(shape, NO_ROUTER),
            hard=np.zeros(shape, dtype=bool),
            router_counts=Counter(),
            problem_counts=Counter(),
            gene_counts=Counter(),
        )
        for (rows, repeats), fit in zip(folds.distinct, fits, strict=True):
            at = np.array(repeats)[:, None]
            held_out.poor[:, at, rows] = fit.poor[:, None]
            held_out.probability[:, at, rows] = fit.probability[:, None]
            held_out.router[at, rows], held_out.hard[at, rows] = fit.router, fit.hard
            held_out.router_counts[fit.router] += len(repeats)
            held_out.problem_counts.update(dict.fromkeys(fit.problems, len(repeats)))
            held_out.gene_counts.update(dict.fromkeys(fit.genes.tolist(), len(repeats)))
        return held_out

    def wrong(self, model: str, truth: Bools) -> Floats:
        """1 for an error, 0 for a right class, and NaN where a repeat passes a patient over."""
        errors = self.poor[self.models.index(model)] != truth
        return np.where(self.folds.assignment > 0, errors, np.nan)


def cross_validate(
    workers: Workers[Study],
    models: tuple[str, ...],
    folds: Folds,
    label: str,
    among: Bools | None = None,
) -> HeldOut:
    tasks = [FoldTask(models, rows, among) for rows, _ in folds.distinct]
    return HeldOut.gather(models, folds, workers.map(fit_fold, tasks, label))
