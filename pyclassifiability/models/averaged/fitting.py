"""Weighing the ways to predict: with no split, or with genes on one side of a split only.

The priors were chosen on simulated cohorts, never on real ones.
"""

from dataclasses import dataclass

import numpy as np

from pyclassifiability.arrays import Bools, Floats, Ints
from pyclassifiability.models.averaged.model import Averaged, Split, groups
from pyclassifiability.models.averaged.ridge import Family, Fits, fit_family
from pyclassifiability.models.coding import Coding
from pyclassifiability.models.expression import score_scale
from pyclassifiability.models.patients import balanced_weights
from pyclassifiability.models.training import TrainingSet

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


def fit_averaged(training: TrainingSet) -> Averaged:
    coding, clinical = training.coding, training.clinical
    splits = _candidate_splits(coding, clinical)
    sources = _Sources(training, groups(splits, coding, clinical))
    everyone = [sources.genes[0], *sources.clinical[:1], *sources.both]
    unsplit = [_Candidate((part,), _PRIOR_ON_NO_SPLIT / len(everyone)) for part in everyone]

    cuts_of = np.bincount([split.position for split in splits])
    routed = [
        _Candidate(
            (sources.genes[easy], sources.clinical[hard]),
            (1 - _PRIOR_ON_NO_SPLIT) / (2 * len(cuts_of) * cuts_of[split.position]),
            coding.columns[split.position].index,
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


def _candidate_splits(coding: Coding, clinical: Floats) -> tuple[Split, ...]:
    """Each level against the rest, and each number where it parts the patients most evenly."""
    splits = []
    for position, column in enumerate(coding.columns):
        if column.levels:
            cuts = [1] if len(column.levels) == 2 else range(len(column.levels))
            splits += [Split(position, float(level)) for level in cuts]
        else:
            values, counts = np.unique(clinical[:, column.index], return_counts=True)
            below = np.abs(counts.cumsum()[:-1] - len(clinical) / 2).argmin()
            splits.append(Split(position, float(values[below : below + 2].mean())))
    return tuple(splits)


class _Sources:
    """For each group, the models of the genes and of the clinical variables; for all, of both."""

    def __init__(self, training: TrainingSet, members: Bools) -> None:
        self.training, self._members = training, members
        self._weights = members * balanced_weights(training.poor)
        contrasts, scores = (
            training.coding.contrasts(training.clinical),
            training.prevalidated_scores,
        )
        self.scorers = [training.expression_model.scorer]
        # The last feature is kept for the refitted gene score.
        self.centre = np.array([0, *contrasts.mean(axis=0), 0, 0])
        self.scale = np.array([1, *contrasts.std(axis=0), score_scale(scores), 1])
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
        within = self.training.group(self._members[group])
        if within is None:
            return None
        self.scorers.append(within.expression_model.scorer)
        self.scale[-1] = score_scale(within.prevalidated_scores)
        self._features[self._members[group], -1] = within.prevalidated_scores / self.scale[-1]
        return self._parts([_family([self._score + 1], [[]])], np.array([group]))[0]

    def _clinical_families(self, score: list[int]) -> list[Family]:
        """All contrasts shrunk together, or any one of them alone."""
        return [
            _family(score, [self._contrasts], _ONE_OF_ALL_CONTRASTS),
            _family(score, [[contrast] for contrast in self._contrasts], _LONE_CONTRAST),
        ]

    def _parts(self, families: list[Family], numbers: Ints) -> list[_Part]:
        """The prior is shared equally between families, and then between their models."""
        poor, weights = self.training.poor, self._weights[numbers]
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


def _average(
    candidates: list[_Candidate], sources: _Sources, splits: tuple[Split, ...]
) -> Averaged:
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
    return Averaged(
        coding=sources.training.coding,
        scorers=tuple(sources.scorers),
        centre=sources.centre[:features],
        scale=sources.scale[:features],
        splits=splits,
        group=np.repeat([part.group for part in parts], [len(part.shares) for part in parts])[kept],
        coefficients=np.concatenate([part.coefficients for part in parts])[kept, :features],
        weights=np.concatenate(weights)[kept],
        router_weights=router_weights,
    )
