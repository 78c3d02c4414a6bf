"""Who needs the assay: a model for those who get it, and the order in which to offer it."""

from contextlib import suppress
from itertools import compress
from typing import Literal, NamedTuple, get_args

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.special import erfcx, softmax

from pyclassifiability.arrays import Bools, Floats
from pyclassifiability.learners.averaged.clinical import SLOPE, candidate_groups
from pyclassifiability.learners.averaged.likelihood import adjusted, likelihood_of
from pyclassifiability.learners.design import Patients, Term
from pyclassifiability.learners.model import Prediction, UnfittableError, logit
from pyclassifiability.learners.nested import Marker, Nested
from pyclassifiability.learners.regression import Regression
from pyclassifiability.learners.routing import Losses, brier_losses, fit_router
from pyclassifiability.learners.training import Learner, TrainingSet

Policy = Literal["value", "nearest", "router"]
POLICIES: tuple[Policy, ...] = get_args(Policy)
UNASSAYED, ASSAYED = "unassayed", "assayed"
# What a saved model keeps of the policy, beside its clinical model.
SAVED = (ASSAYED, "value")

# Where a marker acts in one half of the patients only, the halves differ by twice its mean effect.
_DIFFERENCE = 2.0
# A split with less posterior weight than this changes no decision, and is left out of the model.
_NEGLIGIBLE = 0.02
_QUANTILES = np.linspace(0, 1, 101)
_LEAST_SPREAD = 1e-6


class Tailoring(NamedTuple):
    """The assayed patients' model, and how far the marker moves its predictor.

    The predictor of ``spread`` is, up to its sign, the standard deviation of that move among
    patients with the same clinical data.
    """

    model: Regression
    spread: Regression


class _Tailor(msgspec.Struct, frozen=True):
    marker: Marker

    def fit(self, training: TrainingSet) -> Tailoring:
        """Start from R's combined model, and move towards each split of it by its evidence."""
        combined, clinical = Nested(clinical=True, marker=self.marker), training.clinical
        model, design = combined.fit(training), combined.design(training)
        matrix = np.column_stack([np.ones(len(training)), design.matrix()])
        before, own = np.append(model.intercept, model.coefficients), 1 + clinical.matrix().shape[1]
        part, known = matrix[:, own:] @ before[own:], matrix[:, :own]
        spread = float(np.std(part - known @ np.linalg.lstsq(known, part)[0]))
        # Each split has two sides, and the difference between them is one parameter.
        sides = candidate_groups(clinical)
        priors = {g: odds + np.log(2) for g, odds in sides.items() if g.relation in ("is", ">")}
        if spread < _LEAST_SPREAD or not priors:
            return Tailoring(model, Regression((), np.empty(0), spread))

        likelihood = likelihood_of(training.outcome)
        inside = np.column_stack([group.members(training.patients) for group in priors])
        products = inside * (part - part.mean())[:, None]
        score, information, giving_way = adjusted(likelihood, matrix @ before, matrix, products)
        # A bootstrap's copies are no further evidence.
        distinct = len(np.unique(training.rows)) / len(training)
        variance = _DIFFERENCE**2 + (SLOPE * likelihood.unit / spread) ** 2
        steps = _averaged_steps(
            distinct * score, distinct * information, variance, [*priors.values()]
        )
        if not steps.any():
            return Tailoring(model, Regression((), np.empty(0), spread))

        after = before - giving_way @ steps
        groups, kept = list(compress(priors, steps)), steps[steps != 0]
        constants = tuple(Term(group.variable, "constant", within=group) for group in groups)
        markers = tuple(replace(design.terms[-1], within=group) for group in groups)
        tailored = replace(
            model,
            terms=(*model.terms, *markers, *constants),
            coefficients=np.r_[
                after[1:], np.outer(kept, before[own:]).ravel(), -kept * part.mean()
            ],
            intercept=float(after[0]),
            hazard=likelihood.baseline(matrix @ after + products @ steps),
        )
        common = float(np.polyfit(part, matrix[:, own:] @ after[own:], 1)[0])
        return Tailoring(tailored, Regression(constants, spread * kept, spread * common))


def _averaged_steps(
    score: Floats, information: Floats, variance: float, log_odds: list[float]
) -> Floats:
    """Each split's Newton step under a normal prior, times its posterior weight."""
    precision = information + 1 / variance
    log_factors = (score**2 / precision - np.log(variance * precision)) / 2
    weights = softmax(np.append(0, log_factors + log_odds))[1:]
    return np.asarray(score / precision * weights * (weights >= _NEGLIGIBLE))


class Assayed(Learner, frozen=True):
    """The combined model, in which the marker's effect may differ between clinical groups."""

    marker: Marker

    def fit(self, training: TrainingSet) -> Regression:
        return training.fitted(_Tailor(self.marker)).model


class Queue(msgspec.Struct, frozen=True):
    """The order in which patients are offered the assay, from their clinical data alone.

    What it predicts as a patient's risk is their place: the share of training patients who come
    first. So one patient gets the same answer alone as in a batch.

    Attributes
    ----------
    guide
        The clinical model or, for the router's policy, the model of the genes' errors.
    spread
        As in `Tailoring`, for the policy ``"value"``.
    quantiles
        Of the training patients' priorities, from the lowest to the highest.
    """

    policy: Policy
    guide: Regression
    spread: Regression
    cutoff: float
    quantiles: Floats
    problems: tuple[str, ...] = ()

    @property
    def terms(self) -> tuple[Term, ...]:
        return (*self.guide.terms, *self.spread.terms)

    def priority(self, patients: Patients, horizon: float | None) -> Floats:
        guided = self.guide.predict(patients, horizon)
        if self.policy == "router":
            return np.where(guided.poor, 0.0, 1.0)
        if self.policy == "nearest":
            return -np.abs(guided.risk - self.cutoff)
        cutoff = np.asarray(self.cutoff)
        threshold = logit(cutoff) if horizon is None else np.log(-np.log1p(-cutoff))
        spread = np.abs(self.spread.predict(patients).score).clip(min=_LEAST_SPREAD)
        return _log_expected_gain(np.abs(guided.score - threshold), spread)

    def predict(self, patients: Patients, horizon: float | None = None) -> Prediction:
        priority = self.priority(patients, horizon)
        # Patients who tie with many in training are placed in the middle of them.
        below, up_to = (self.quantiles.searchsorted(priority, side) for side in ("left", "right"))
        tied = (below + up_to - 1) / 2 / (len(self.quantiles) - 1)
        share = np.where(up_to > below, tied, np.interp(priority, self.quantiles, _QUANTILES))
        return Prediction(1 - share, priority, np.zeros(len(patients), dtype=bool))


class Rationed(msgspec.Struct, frozen=True):
    """A `Gate` that lets this ``share`` of patients through to the assay, by their place."""

    queue: Queue
    share: float
    horizon: float | None
    variable: None = None

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.queue.terms

    def hard(self, patients: Patients) -> Bools:
        return (self.queue.predict(patients, self.horizon).risk >= self.share) & (self.share < 1)


class Queueing(Learner, frozen=True):
    """A policy's way to order patients for the assay, given the risk at which they are treated."""

    policy: Policy
    marker: Marker
    cutoff: float

    def fit(self, training: TrainingSet) -> Queue:
        nothing = Regression((), np.empty(0), 0.0)
        guide, spread = Nested(clinical=True, marker=None).fit(training), nothing
        if self.policy == "router":
            guide = nothing
            with suppress(UnfittableError):  # The rival policy's failure must not cost the fold.
                guide = fit_router(training.clinical, self._losses(training)).errors or nothing
        elif self.policy == "value":
            spread = training.fitted(_Tailor(self.marker)).spread
        queue = Queue(self.policy, guide, spread, self.cutoff, np.empty(0))
        priorities = queue.priority(training.patients, training.study.horizon)
        return replace(queue, quantiles=np.quantile(priorities, _QUANTILES, method="nearest"))

    def _losses(self, training: TrainingSet) -> Bools | Floats:
        """The paper's, or for a marker column those of a regression on it alone."""
        if not isinstance(self.marker, int):
            return training.fitted(Losses())
        model = Nested(clinical=False, marker=self.marker).fit(training)
        risk, poor = (
            model.predict(training.patients, training.study.horizon).risk,
            training.outcome.poor,
        )
        return (
            (risk > poor.mean()) != poor if model.hazard is None else brier_losses(training, risk)
        )


def policy_learners(marker: Marker, cutoff: float) -> dict[str, Learner]:
    """Return, by name, the models with and without the assay, and each policy's queue."""
    models = {UNASSAYED: Nested(clinical=True, marker=None), ASSAYED: Assayed(marker)}
    return models | {policy: Queueing(policy, marker, cutoff) for policy in POLICIES}


def _log_expected_gain(distance: Floats, spread: Floats) -> Floats:
    """The log of how far beyond the threshold the assay is expected to carry the predictor.

    Near the threshold, the net benefit of a changed decision is proportional to that. The move is
    taken as normal, which gives the normal loss function. It is kept as a logarithm, since far
    from the threshold it underflows.
    """
    z = (distance / spread).clip(max=1e6)
    return np.asarray(
        np.log(spread * (1 - z * np.sqrt(np.pi / 2) * erfcx(z / np.sqrt(2)))) - z**2 / 2
    )
