"""The analyses as users call them: with results that can be saved and drawn."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import ParamSpec, TypeVar

from pyclassifiability.analyses.added_value import analysis as added_value_analysis
from pyclassifiability.analyses.added_value import result as risk_results
from pyclassifiability.analyses.compare import analysis as compare_analysis
from pyclassifiability.analyses.compare import result as compare_result
from pyclassifiability.analyses.result import Result
from pyclassifiability.analyses.saved import validate as validate_analysis
from pyclassifiability.analyses.saved import validation as validate_result
from pyclassifiability.report.presented import Presented

_P = ParamSpec("_P")
_R = TypeVar("_R", bound=Presented)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(compare_result.Comparison, Presented):
    __doc__ = compare_result.Comparison.__doc__


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RiskValidation(risk_results.RiskValidation, Presented):
    __doc__ = risk_results.RiskValidation.__doc__


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AddedValue(risk_results.AddedValue, RiskValidation):
    __doc__ = risk_results.AddedValue.__doc__


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Validation(validate_result.Validation, Presented):
    __doc__ = validate_result.Validation.__doc__


def _presenting(analysis: Callable[_P, Result], kinds: list[type[_R]]) -> Callable[_P, _R]:
    """The analysis, with its result as whichever of these kinds extends it."""

    # The wrapper keeps this module's name, by which pickle finds it.
    @wraps(analysis, assigned=("__name__", "__qualname__", "__doc__"))
    def presenting(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        result = analysis(*args, **kwargs)
        kind = next(kind for kind in kinds if issubclass(kind, type(result)))
        return kind(**{field.name: getattr(result, field.name) for field in fields(result)})

    return presenting


compare = _presenting(compare_analysis.compare, [Comparison])
added_value = _presenting(added_value_analysis.added_value, [AddedValue])
_VALIDATIONS: list[type[Validation | RiskValidation]] = [Validation, RiskValidation]
validate = _presenting(validate_analysis.validate, _VALIDATIONS)
