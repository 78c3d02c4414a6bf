"""The switches: choices that the paper leaves open.

Each group belongs to the models that it affects. The estimators' parameters and the command
line's options are both made from these fields.
"""

import math
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from pyclassifiability.errors import InputError

PAPER_MODELS = ("expression", "clinical", "prevalidation", "forest", "multistep")
MODEL_NAMES = (*PAPER_MODELS, "averaged")
SCHEMES = ("leave-two-out", "leave-one-out", "k-fold")


def _switch(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(kw_only=True, eq=False, repr=False)
class GeneSwitches:
    n_genes: int = _switch(1000, "how many genes to keep")
    ranking: Literal["fold-change", "moderated-t"] = _switch("fold-change", "how to rank genes")
    gene_classifier: Any = None


@dataclass(kw_only=True, eq=False, repr=False)
class CutSwitch:
    cut: Literal["prevalence", "half"] = _switch(
        "prevalence", "the probability above which a logistic model or forest says poor"
    )


@dataclass(kw_only=True, eq=False, repr=False)
class ClinicalSwitches(CutSwitch):
    direction: Literal["backward", "forward", "both"] = _switch("backward", "stepwise direction")
    criterion: Literal["aic", "bic"] = _switch("aic", "stepwise criterion")
    clinical_classifier: Any = None


@dataclass(kw_only=True, eq=False, repr=False)
class VectorSwitches:
    vector: Literal["class", "score"] = _switch("class", "what the pre-validated vector holds")


@dataclass(kw_only=True, eq=False, repr=False)
class PrevalidationSwitches(VectorSwitches):
    select_vector: bool = _switch(False, "let stepwise selection drop the pre-validated vector")


@dataclass(kw_only=True, eq=False, repr=False)
class RoutingSwitches:
    errors_from: Literal["leave-one-out", "k-fold", "repeated-k-fold", "bootstrap"] = _switch(
        "leave-one-out", "the resampling that finds the gene classifier's errors"
    )
    error_folds: int = _switch(10, "folds, when errors come from k-fold")
    error_repeats: int = _switch(20, "repeats of k-fold, or bootstrap samples, to find errors")
    hard_above: float | None = _switch(
        None, "a fixed probability of error above which a patient is hard"
    )
    clinical_on_all: bool = _switch(False, "fit the hard patients' model on all patients")


@dataclass(kw_only=True)
class Settings(RoutingSwitches, PrevalidationSwitches, ClinicalSwitches, GeneSwitches):
    """Every switch, checked."""

    def __post_init__(self) -> None:
        for switch in fields(self):
            value, choices = getattr(self, switch.name), get_args(switch.type)
            if get_origin(switch.type) is Literal:
                require_choice(switch.name, value, choices)
            elif switch.type is int:
                require_count(switch.name, value, least=2 if switch.name == "error_folds" else 1)
            elif switch.type is Any and value is not None and not hasattr(value, "fit"):
                raise InputError(f"{switch.name} must be a scikit-learn classifier, not {value!r}.")
        cut = self.hard_above
        if cut is not None and not (isinstance(cut, Real) and 0 < cut < 1):
            raise InputError(f"hard_above must lie between 0 and 1, not {cut!r}.")


def require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse an option that is none of its choices."""
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; not {value!r}.")


def require_count(name: str, value: object, least: int, most: int | None = None) -> None:
    """Refuse an option that is not a whole number in its range."""
    if not isinstance(value, Integral) or not least <= int(value) <= (most or math.inf):
        limits = f"{least} or more" if most is None else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number, {limits}; not {value!r}.")
