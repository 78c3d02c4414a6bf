"""Who trains and who is scored, in each repeat of a validation scheme."""

from dataclasses import dataclass

import numpy as np

from pyclassifiability.analyses.added_value.options import Options
from pyclassifiability.arrays import Ints
from pyclassifiability.cohort.outcomes import followed_beyond
from pyclassifiability.models.inner_resampling import deal
from pyclassifiability.models.risk.fitting import RiskStudy


@dataclass(frozen=True)
class Resample:
    """Row numbers, of which ``training`` may repeat, and the seed of any inner folds."""

    training: Ints
    scored: Ints
    seed: int


def corrects_optimism(study: RiskStudy, options: Options) -> bool:
    """Whether this is Harrell's bootstrap, which a gene score fitted to noise would fool."""
    return options.validation == "bootstrap" and study.scorer is None


def describe(study: RiskStudy, options: Options) -> str:
    """The scheme in words."""
    if options.validation == "cv":
        repeats = "once" if options.repeats == 1 else f"{options.repeats} times"
        return f"stratified {options.k}-fold cross-validation, run {repeats}"
    if options.validation == "split":
        return f"a split sample, with {options.test_share:.0%} of patients held out"
    use = "correcting for optimism" if study.scorer is None else "scored out of bag"
    return f"{options.repeats} bootstrap samples, {use}"


def resamples(study: RiskStudy, options: Options, repeat: int) -> list[Resample]:
    """The fits of one repeat, which depend on the seed and its number alone."""
    generator = np.random.default_rng([options.seed, repeat])
    everyone, strata = np.arange(len(study.outcome)), _strata(study)
    if options.validation == "bootstrap":
        training = np.sort(generator.choice(everyone, len(everyone)))
        out_of_bag = np.setdiff1d(everyone, training)
        parts = [(training, everyone if corrects_optimism(study, options) else out_of_bag)]
    elif options.validation == "cv":
        folds = deal(strata, generator.random(len(strata)), options.k)
        parts = [(everyone[folds != f], everyone[folds == f]) for f in range(options.k)]
    else:
        place = deal(strata, generator.random(len(strata)), len(strata))
        held = np.floor((place + 1) * options.test_share) > np.floor(place * options.test_share)
        parts = [(everyone[~held], everyone[held])]
    return [Resample(*part, int(generator.integers(2**31))) for part in parts]


def _strata(study: RiskStudy) -> Ints:
    status, time = study.outcome.status, study.outcome.time
    if time is None or study.horizon is None:
        return status
    return 2 * status + followed_beyond(time, status, study.horizon)
