"""What the genes show one by one, and how steadily they are selected."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pyclassifiability.arrays import Floats
from pyclassifiability.cohort.outcomes import EVENT
from pyclassifiability.measures.discrimination import Pairs, SortedScores
from pyclassifiability.measures.intervals import Replicates, share_interval
from pyclassifiability.measures.sample import Sample, blocks, bootstrap_weights
from pyclassifiability.models.risk.cox_screen import RiskSets, cox_z
from pyclassifiability.models.risk.gene_score import GeneScorer
from pyclassifiability.resampling.folds import stratified
from r_bridge import RUnavailableError
from r_bridge.differential import ModeratedTests, moderated_tests

_FDR_LEVELS = (0.01, 0.05, 0.1, 0.2)
_STABLE_ABOVE = 0.5
_FOLDS = _REPEATS = 5


@dataclass(frozen=True)
class GeneTables:
    """The gene tables of a result.

    Attributes
    ----------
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

    genes: pd.DataFrame
    gene_discovery: pd.DataFrame | None
    gene_counts: pd.DataFrame | None
    notes: tuple[str, ...]

    def by_name(self) -> dict[str, pd.DataFrame | None]:
        return {
            "genes": self.genes,
            "gene_discovery": self.gene_discovery,
            "gene_counts": self.gene_counts,
        }


def gene_tables(
    names: Sequence[str],
    scorer: GeneScorer,
    stability: Floats,
    counts: Sequence[int] = (),
    seed: int = 1,
) -> GeneTables:
    """``stability`` is the share of resamples that selected each gene."""
    expression, outcome = scorer.ranking.expression, scorer.outcome
    everyone = np.arange(len(outcome))
    table = pd.DataFrame({"gene": names})
    if outcome.time is None:
        contrast = (outcome.status == EVENT).astype(np.float64)
    else:
        contrast = RiskSets(outcome.time, outcome.status, everyone, len(everyone)).residuals
        table["cox_z"] = cox_z(expression, outcome.time, outcome.status, [everyone])[0]
    contrast = contrast - contrast.mean()
    effect, sigma = _least_squares(expression, contrast)
    if outcome.time is None:
        table["log_fold_change"] = effect
    strength = table.iloc[:, 1].abs().round(8)

    table[["t", "p_value", "fdr"]] = np.nan
    # Many constant genes would collapse limma's prior variance.
    varying = np.ptp(expression, axis=0) > 0
    discovery, notes = None, []
    try:
        if varying.any():
            unscaled = float(contrast @ contrast) ** -0.5
            tests = moderated_tests(effect[varying], sigma[varying], unscaled, len(everyone) - 2)
            table.loc[varying, ["t", "p_value", "fdr"]] = np.c_[tests.t, tests.p, tests.fdr]
            discovery = _discovery(tests)
    except RUnavailableError as error:
        notes.append(f"The gene table has no p-values or false discovery rates. {error}")

    table["selected"] = np.isin(table.index, scorer.fit(everyone).genes)
    table["stability"] = stability
    table["stable"] = table["stability"] > _STABLE_ABOVE
    order = np.lexsort((-strength, -table["t"].abs().round(8).fillna(0)))
    accuracy = _accuracy_by_count(scorer, counts, seed) if counts else None
    return GeneTables(table.iloc[order].reset_index(drop=True), discovery, accuracy, tuple(notes))


def _least_squares(expression: Floats, contrast: Floats) -> tuple[Floats, Floats]:
    """Each gene's slope on a centred contrast and its residual deviation, as ``lmFit`` gives."""
    patients, genes = expression.shape
    effect, sigma = np.empty(genes), np.empty(genes)
    for block in blocks(np.arange(genes), patients):
        values = expression[:, block]
        values -= values.mean(axis=0)
        effect[block] = contrast @ values / (contrast @ contrast)
        values -= np.outer(contrast, effect[block])
        sigma[block] = np.sqrt(np.einsum("ij,ij->j", values, values) / (patients - 2))
    return effect, sigma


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


def _accuracy_by_count(scorer: GeneScorer, counts: Sequence[int], seed: int) -> pd.DataFrame:
    """Its own stratified cross-validation, with the same folds for every count."""
    outcome, rows = scorer.outcome, []
    weights = bootstrap_weights(len(outcome), seed)
    repeats = stratified(outcome.status, _FOLDS, _REPEATS, seed).assignment
    for count in sorted({min(count, scorer.ranking.expression.shape[1]) for count in counts}):
        sized = replace(scorer, ranking=replace(scorer.ranking, count=count))
        replicates = Replicates()
        for folds in repeats:
            sample = Sample(outcome.status, outcome.time, None, weights, folds)
            replicates.add(_concordance(sized, sample))
        error = replicates.standard_error(scored=1, each_fit_scores=1 / _FOLDS)
        estimate = share_interval(replicates.average.value()[0], float(error))
        measure = "auc" if outcome.time is None else "c_index"
        rows.append((count, measure, estimate.value, estimate.lower, estimate.upper))
    return pd.DataFrame(rows, columns=["genes", "measure", "validated", "lower", "upper"])


def _concordance(scorer: GeneScorer, sample: Sample) -> Floats:
    scores = np.empty(len(sample))
    for rows in sample.fold_rows():
        training = np.setdiff1d(np.arange(len(sample)), rows)
        scores[rows] = scorer.values(scorer.fit(training), rows)
    if not sample.timed:
        return SortedScores(sample, scores).auc(sample.cases, sample.controls)
    pairs = Pairs(sample, scores)
    return pairs.wolbers() if sample.competing else pairs.harrell()
