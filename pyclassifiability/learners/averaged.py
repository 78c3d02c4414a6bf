"""Weighing the ways to predict: with no split, or with genes on one side of a split only.

The priors were chosen on simulated cohorts, never on real ones.
"""

from dataclasses import dataclass

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.learners.design import Design, Term
from pyclassifiability.learners.expression import TopGenes, balanced_weights, root_mean_square
from pyclassifiability.learners.mixture import Mixture, groups
from pyclassifiability.learners.model import expit, variables_read
from pyclassifiability.learners.training import Learner, Study, TrainingSet

Split = tuple[int, float]
_MOST_STEPS, _CONVERGED = 25, 1e-3
# Cells of working memory for one batch of groups.
_BATCH = 2**20


@dataclass(frozen=True)
class Family:
    """Models of equal width: each one's feature columns, and their prior means and SDs."""

    columns: Ints
    mean: Floats
    sd: Floats


@dataclass(frozen=True)
class Fits:
    """Groups by models (by features, with 0 for those that a model leaves out)."""

    coefficients: Floats
    log_evidence: Floats


def fit_family(family: Family, features: Floats, poor: Bools, weights: Floats) -> Fits:
    """Fit each model to each group, which is a row of patients' weights."""
    design = np.ascontiguousarray(features.T[family.columns])
    step = max(1, _BATCH // design.size)
    batches = [
        _posterior(family, design, poor, weights[start : start + step, None])
        for start in range(0, len(weights), step)
    ]
    modes, log_evidence = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    coefficients = np.zeros((*log_evidence.shape, features.shape[1]))
    np.put_along_axis(coefficients, family.columns[None], modes, axis=2)
    return Fits(coefficients, log_evidence)


def _posterior(
    family: Family, design: Floats, poor: Bools, weights: Floats
) -> tuple[Floats, Floats]:
    """The mode by Newton's method, and Laplace's approximation to the marginal likelihood."""
    precision, transposed = family.sd**-2, design.swapaxes(1, 2)
    mode = np.zeros((len(weights), *family.columns.shape))
    log_odds = np.zeros((len(weights), len(design), len(poor)))
    for _ in range(_MOST_STEPS):
        fitted = expit(log_odds)
        spread = weights * fitted * (1 - fitted)
        curvature = (design * spread[:, :, None]) @ transposed + np.diag(precision)
        gradient = (design @ (weights * (poor - fitted))[..., None])[..., 0]
        gradient -= precision * (mode - family.mean)
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        mode += step
        log_odds = (mode[:, :, None] @ design)[:, :, 0]
        if np.abs(step).max() < _CONVERGED:
            break
    loss = (weights * np.logaddexp(0, np.where(poor, -log_odds, log_odds))).sum(axis=2)
    penalty = (precision * (mode - family.mean) ** 2).sum(axis=2) / 2
    occam = (np.linalg.slogdet(curvature)[1] - np.log(precision).sum()) / 2
    return mode, -(loss + penalty + occam)


# Normal priors (mean, SD) on the log odds per standardised unit.
_INTERCEPT = (0.0, 0.7)
_GENE_SCORE = (1.5, 1.0)
_ONE_OF_ALL_CONTRASTS = (0.0, 0.5)
_LONE_CONTRAST = (0.0, 2.0)
_PRIOR_ON_NO_SPLIT = 0.5
_NEGLIGIBLE_WEIGHT = 1e-6


@dataclass(frozen=True)
class _Part:
    """One source's models for one group: coefficients, shares and joint evidence."""

    group: int
    coefficients: Floats
    shares: Floats
    log_evidence: float


@dataclass(frozen=True)
class _Candidate:
    """Parts that between them cover every patient once. For a split, the genes' part is first."""

    parts: tuple[_Part, ...]
    prior: float
    variable: int | None = None

    @property
    def log_weight(self) -> float:
        return float(np.log(self.prior)) + sum(part.log_evidence for part in self.parts)


def fit_averaged(training: TrainingSet, genes: TopGenes) -> Mixture:
    clinical = training.clinical
    splits = _candidate_splits(clinical)
    sources = _Sources(training, genes, groups(splits, clinical))
    everyone = [sources.genes[0], *sources.clinical[:1], *sources.both]
    unsplit = [_Candidate((part,), _PRIOR_ON_NO_SPLIT / len(everyone)) for part in everyone]

    cuts_of = np.bincount([split[0] for split in splits])
    routed = [
        _Candidate(
            (sources.genes[easy], sources.clinical[hard]),
            (1 - _PRIOR_ON_NO_SPLIT) / (2 * len(cuts_of) * cuts_of[split[0]]),
            variables_read([clinical.terms[split[0]]])[0],
        )
        for number, split in enumerate(splits)
        for easy, hard in ((2 * number + 1, 2 * number + 2), (2 * number + 2, 2 * number + 1))
    ]
    # Genes selected on the easy side alone do better there. Only the best split is worth the time.
    routed.sort(key=lambda candidate: candidate.log_weight)
    if routed and (refitted := sources.genes_refitted(routed[-1].parts[0].group)):
        best = routed.pop()
        both = (best.parts, (refitted, best.parts[1]))
        routed += [_Candidate(parts, best.prior / 2, best.variable) for parts in both]
    return _average([*unsplit, *routed], sources, splits)


def _candidate_splits(clinical: Design) -> tuple[Split, ...]:
    """Each level against the rest, and each number where it parts the patients most evenly."""
    splits = []
    for position, column in enumerate(clinical.terms):
        if column.levels:
            cuts = [1] if len(column.levels) == 2 else range(len(column.levels))
            splits += [(position, float(level)) for level in cuts]
        else:
            values, counts = np.unique(clinical.values[position], return_counts=True)
            below = np.abs(counts.cumsum()[:-1] - clinical.patients / 2).argmin()
            splits.append((position, float(values[below : below + 2].mean())))
    return tuple(splits)


class _Sources:
    """For each group, the models of the genes and of the clinical variables; for all, of both."""

    def __init__(self, training: TrainingSet, genes: TopGenes, members: Bools) -> None:
        self._genes = genes
        self.training, self._members = training, members
        self._weights = members * balanced_weights(training.outcome.poor)
        contrasts, scores = (
            training.clinical.matrix(),
            training.prevalidated(genes).values,
        )
        self.scorers = [training.prevalidated(genes).score]
        # The last feature is kept for the refitted gene score.
        self.centre = np.array([0, *contrasts.mean(axis=0), 0, 0])
        self.scale = np.array([1, *contrasts.std(axis=0), root_mean_square(scores), 1])
        columns = [np.ones(len(scores)), contrasts, scores, np.zeros(len(scores))]
        self._features = (np.column_stack(columns) - self.centre) / self.scale
        self._contrasts = list(range(1, 1 + contrasts.shape[1]))
        self._score = 1 + contrasts.shape[1]

        every_group = np.arange(len(members))
        self.genes = self._parts([_family([self._score], [[]])], every_group)
        self.clinical, self.both = [], []
        if self._contrasts:
            self.clinical = self._parts(self._clinical_families([]), every_group)
            self.both = self._parts(self._clinical_families([self._score]), every_group[:1])

    def genes_refitted(self, group: int) -> _Part | None:
        """A group's gene model, with DLDA refitted to that group; None if it is too small."""
        if self.training.outcome.take(self._members[group]).events < 3:
            return None
        within = self.training.subset(self._members[group]).prevalidated(self._genes)
        self.scorers.append(within.score)
        self.scale[-1] = root_mean_square(within.values)
        self._features[self._members[group], -1] = within.values / self.scale[-1]
        return self._parts([_family([self._score + 1], [[]])], np.array([group]))[0]

    def _clinical_families(self, score: list[int]) -> list[Family]:
        """All contrasts shrunk together, or any one of them alone."""
        return [
            _family(score, [self._contrasts], _ONE_OF_ALL_CONTRASTS),
            _family(score, [[contrast] for contrast in self._contrasts], _LONE_CONTRAST),
        ]

    def _parts(self, families: list[Family], numbers: Ints) -> list[_Part]:
        """The prior is shared equally between families, and then between their models."""
        poor, weights = self.training.outcome.poor, self._weights[numbers]
        fits: list[Fits] = [fit_family(each, self._features, poor, weights) for each in families]
        coefficients = np.concatenate([fit.coefficients for fit in fits], axis=1)
        # A gene score that runs backwards is leave-one-out's artefact, and would not carry over.
        coefficients[..., self._score :] = coefficients[..., self._score :].clip(min=0)
        joint = np.hstack(
            [fit.log_evidence - np.log(len(fits) * fit.log_evidence.shape[1]) for fit in fits]
        )
        evidence = np.logaddexp.reduce(joint, axis=1)
        shares = np.exp(joint - evidence[:, None])
        return list(map(_Part, numbers.tolist(), coefficients, shares, evidence.tolist()))


def _family(
    score: list[int], contrasts: list[list[int]], prior: tuple[float, float] = _LONE_CONTRAST
) -> Family:
    priors = np.array([_INTERCEPT, *[_GENE_SCORE] * len(score), *[prior] * len(contrasts[0])])
    return Family(np.array([[0, *score, *chosen] for chosen in contrasts]), *priors.T)


def _average(candidates: list[_Candidate], sources: _Sources, splits: tuple[Split, ...]) -> Mixture:
    log_weights = np.array([candidate.log_weight for candidate in candidates])
    posterior = np.exp(log_weights - np.logaddexp.reduce(log_weights))
    router_weights = np.zeros(len(sources.training.study.variables))
    parts: list[_Part] = []
    weights: list[Floats] = []
    for candidate, weight in zip(candidates, posterior, strict=True):
        if candidate.variable is not None:
            router_weights[candidate.variable] += weight
        parts += candidate.parts
        weights += [weight * part.shares for part in candidate.parts]
    kept = np.concatenate(weights) > _NEGLIGIBLE_WEIGHT
    features = len(sources.centre) - 2 + len(sources.scorers)
    return Mixture(
        terms=(*sources.training.clinical.terms, *map(Term, sources.scorers)),
        centre=sources.centre[:features],
        scale=sources.scale[:features],
        splits=splits,
        group=np.repeat([part.group for part in parts], [len(part.shares) for part in parts])[kept],
        coefficients=np.concatenate([part.coefficients for part in parts])[kept, :features],
        weights=np.concatenate(weights)[kept],
        router_weights=router_weights,
    )


class Averaged(Learner, frozen=True):
    """This package's own model: no split and every candidate split, weighted by evidence."""

    name = "averaged"
    label = "Averaged (this package's own)"
    phrase = "the averaged model (this package's own)"
    colour = "#cc79a7"
    outcomes = ("two classes",)
    by_default = True

    genes: TopGenes = TopGenes()

    def fit(self, training: TrainingSet) -> Mixture:
        return fit_averaged(training, self.genes)

    def methods(self, study: Study) -> list[str]:
        return [
            self.genes.methods(study),
            "The averaged model is this package's own and is not in that paper: it averages "
            "penalised logistic models with no split and with each candidate split, weighted by "
            "their evidence.",
        ]
