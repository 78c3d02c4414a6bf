"""What the genes show one by one, how steadily they are selected, and how many are needed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from pyclassifiability.analyses.risks.estimates import concordances, mean_over_repeats
from pyclassifiability.arrays import Floats, blocks
from pyclassifiability.evaluation import HeldOut, Plan, evaluate
from pyclassifiability.learners.cox_screen import RiskSets, cox_z
from pyclassifiability.learners.design import Term
from pyclassifiability.learners.expression import TopGenes, root_mean_square
from pyclassifiability.learners.regression import Regression
from pyclassifiability.learners.training import Learner, Study, TrainingSet
from pyclassifiability.measures.intervals import share_interval
from pyclassifiability.resampling.workers import Workers
from r_bridge import RUnavailableError
from r_bridge.inference import ModeratedTests, moderated_tests

_FDR_LEVELS = (0.01, 0.05, 0.1, 0.2)
_STABLE_ABOVE = 0.5


class GeneTables(NamedTuple):
    """A result's tables about genes, by name, and notes on them.

    genes
        ``gene``; ``log_fold_change`` (poor less good) or ``cox_z``; limma's ``t, p_value, fdr``;
        ``selected`` by the whole cohort; ``stability``, the share of resamples that select it; and
        ``stable`` above one half. Strongest first. Over time, limma tests each gene against the
        martingale residuals of the event, which is the contrast of the Cox score test.
    gene_discovery
        At each ``fdr``: the genes ``called``, the ``expected_false`` among them, the
        ``estimated_associated`` in all (``limma::propTrueNull``), the ``estimated_missed`` and
        their share, the ``false_negative_rate``. None without limma.
    gene_counts
        ``genes, measure, validated, lower, upper``: the cross-validated accuracy of the score
        alone, for information. None unless asked for.
    """

    tables: dict[str, Any]
    notes: list[str]


class _ScoreAlone(Learner, frozen=True):
    """A gene score as it is, on a scale that is alike from fit to fit. It ranks, and no more."""

    genes: TopGenes

    def fit(self, training: TrainingSet) -> Regression:
        score = self.genes.fit(training)
        slope = 1 / root_mean_square(score.of(training.patients))
        return Regression((Term(score),), np.array([slope]), 0.0)


def gene_count_learners(genes: TopGenes, counts: Sequence[int], study: Study) -> dict[str, Learner]:
    """Return the further learners that the plan needs for a table of accuracy by gene count."""
    return {
        str(count): _ScoreAlone(msgspec.structs.replace(genes, n_genes=count))
        for count in sorted({min(count, study.gene_count) for count in counts})
    }


def gene_tables(
    workers: Workers[Plan], held_out: HeldOut, names: Sequence[str], whole: TrainingSet
) -> GeneTables:
    """Describe the genes, if the plan watched which were selected."""
    study, watched = workers.shared.study, workers.shared.watched
    if watched is None:
        return GeneTables({}, [])
    by_count = _accuracy_by_count(workers, held_out)
    workers.stop()  # Or their memory would stand beside limma's.
    table, discovery, notes = one_by_one(study, names)
    table["selected"] = np.isin(table.index, watched.selected(whole))
    table["stability"] = held_out.times_selected / held_out.fits
    table["stable"] = table["stability"] > _STABLE_ABOVE
    strength = table.iloc[:, 1].abs().round(8)
    order = np.lexsort((-strength, -table["t"].abs().round(8).fillna(0)))
    tables = {"genes": table.iloc[order].reset_index(drop=True), "gene_discovery": discovery}
    return GeneTables(tables | {"gene_counts": by_count}, notes)


def one_by_one(
    study: Study, names: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame | None, list[str]]:
    """Return each gene's effect and limma's test of it, the table of discoveries, and notes."""
    outcome, everyone = study.outcome, np.arange(len(study))
    timed, table = outcome.time is not None, pd.DataFrame({"gene": names})
    contrast = RiskSets(outcome, everyone, len(study)).residuals if timed else outcome.poor * 1.0
    centres = np.ones((len(study), 1)) if study.centres is None else study.whole().centre_indicators
    contrast = _less_means(np.asarray(contrast, np.float64), centres)
    effect, sigma = _least_squares(study.patients.expression, contrast, centres)
    if timed:
        table["cox_z"] = cox_z(study.patients, outcome, [everyone])[0]
    else:
        table["log_fold_change"] = effect
    table[["t", "p_value", "fdr"]] = np.nan
    # Many constant genes would collapse limma's prior variance.
    varying = np.not_equal(*study.gene_range)
    if not varying.any():
        return table, None, []
    try:
        unscaled = float(contrast @ contrast) ** -0.5
        freedom = len(study) - 1 - centres.shape[1]
        tests = moderated_tests(effect[varying], sigma[varying], unscaled, freedom)
    except RUnavailableError as error:
        return table, None, [f"The gene table has no p-values or false discovery rates. {error}"]
    table.loc[varying, ["t", "p_value", "fdr"]] = np.c_[tests.t, tests.p, tests.fdr]
    return table, _discovery(tests), []


def _less_means(values: Floats, centres: Floats) -> Floats:
    """Patients' values less their centre's mean, in place. ``centres`` holds indicators."""
    values -= centres @ ((centres / centres.sum(axis=0)).T @ values)
    return values


def _least_squares(expression: Floats, contrast: Floats, centres: Floats) -> tuple[Floats, Floats]:
    """Each gene's slope on a centred contrast and its residual deviation, as ``lmFit`` gives."""
    patients, genes = expression.shape
    effect, sigma = np.empty(genes), np.empty(genes)
    for block in blocks(np.arange(genes), patients):
        values = expression[:, block]
        values -= values.mean(axis=0)
        if centres.shape[1] > 1:
            _less_means(values, centres)
        effect[block] = contrast @ values / (contrast @ contrast)
        values -= np.outer(contrast, effect[block])
        sigma[block] = np.einsum("ij,ij->j", values, values)
    return effect, np.sqrt(sigma / (patients - 1 - centres.shape[1]))


def _discovery(tests: ModeratedTests) -> pd.DataFrame:
    rows, unrelated = [], tests.null_share * len(tests.p)
    associated = len(tests.p) - unrelated
    for level in _FDR_LEVELS:
        called = tests.p[tests.fdr <= level]
        false = unrelated * called.max(initial=0)
        missed = max(associated - (len(called) - false), 0)
        rows.append(
            {
                "fdr": level,
                "called": len(called),
                "expected_false": false,
                "estimated_associated": associated,
                "estimated_missed": missed,
                "false_negative_rate": missed / associated if associated >= 1 else np.nan,
            }
        )
    return pd.DataFrame(rows)


def _accuracy_by_count(workers: Workers[Plan], main: HeldOut) -> pd.DataFrame | None:
    """The concordance of the score alone, on the analysis's own splits."""
    study, learners = workers.shared.study, workers.shared.learners
    counts = [name for name, learner in learners.items() if isinstance(learner, _ScoreAlone)]
    if not counts:
        return None
    held_out = evaluate(workers, counts, main.splits, "gene counts")
    measure, rows = study.outcome.concordance, []
    for count, values in zip(counts, concordances(held_out, study).swapaxes(0, 1), strict=True):
        estimate = share_interval(*mean_over_repeats(values, held_out))
        rows.append((int(count), measure, estimate.value, estimate.lower, estimate.upper))
    return pd.DataFrame(rows, columns=["genes", "measure", "validated", "lower", "upper"])
