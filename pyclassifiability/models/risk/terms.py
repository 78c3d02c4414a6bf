"""How each variable enters a risk model."""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from pyclassifiability.arrays import Floats
from pyclassifiability.errors import InputError
from pyclassifiability.models.coding import Coding, Column

Form = Literal["factor", "linear", "log", "log1p", "spline"]
# What a variable must exceed for its logarithm to exist.
FLOORS: dict[Form, float] = {"log": 0, "log1p": -1}
_TERTILES = (1 / 3, 2 / 3)


class Term(msgspec.Struct, frozen=True, omit_defaults=True):
    """A variable that varies in the training set, and its columns in the design matrix.

    Its training values lie within ``limits``, and ``whole`` says that they are whole numbers.
    """

    column: Column
    form: Form
    limits: tuple[float, float]
    whole: bool
    knots: tuple[float, ...] = ()

    @property
    def width(self) -> int:
        return len(self.column.levels or self.knots or self.limits) - 1

    def basis(self, values: Floats) -> Floats:
        """The columns for numbers, or for positions among a factor's levels."""
        match self.form:
            case "factor":
                return np.eye(self.width + 1)[values.astype(np.int64), 1:]
            case "log":
                return np.log(values)[:, None]
            case "log1p":
                return np.log1p(values)[:, None]
            case "spline":
                return _natural_spline(values, np.array(self.knots))
            case "linear":
                return values[:, None]


def learn_terms(inputs: Floats, forms: Sequence[Form]) -> tuple[Term, ...]:
    """The terms of a training set."""
    terms = []
    for column in Coding.learn(inputs, [form == "factor" for form in forms]).columns:
        form, values = forms[column.index], inputs[:, column.index]
        knots = _knots(values) if form == "spline" else ()
        limits = float(values.min()), float(values.max())
        terms.append(Term(column, form, limits, not np.any(values % 1), knots))
    return tuple(terms)


def design(terms: Sequence[Term], inputs: Floats) -> Floats:
    """The design matrix, without an intercept."""
    blocks = [term.basis(term.column.recode(inputs)) for term in terms]
    return np.hstack([np.empty((len(inputs), 0)), *blocks])


def check_logarithms(inputs: Floats, forms: Sequence[Form], names: Sequence[str]) -> None:
    """Refuse a value that has no logarithm, where one is to be taken."""
    for values, form, name in zip(inputs.T, forms, names, strict=False):
        if form in FLOORS and np.any(values <= FLOORS[form]):
            raise InputError(
                f"'{name}' enters the model as {form}, but holds the value {values.min():g}, and "
                f"{form} needs values above {FLOORS[form]:g}. Correct the value; or, to fit a "
                "variable that can be 0, use log1p or a spline."
            )


def _knots(values: Floats) -> tuple[float, ...]:
    """The limits and, between them, the two knots of ``ns(x, df = 3)`` in R 4.3 or later."""
    low, high = float(values.min()), float(values.max())
    between = values[(low < values) & (values < high)]
    if not between.size:
        return low, high
    first, second = np.quantile(values, _TERTILES).tolist()
    if second == low or first == high:
        # With both tertiles on one limit, ns has no answer.
        first, second = np.quantile(between, _TERTILES).tolist()
    # A knot on a limit moves an eighth of the way to the other knot.
    if first == low:
        first += (second - low) / 8
    if second == high:
        second -= (high - first) / 8
    return low, first, second, high


def _natural_spline(values: Floats, knots: Floats) -> Floats:
    """The value itself, then for each inner knot a cubic that is linear beyond the outer ones."""
    span = knots[-1] - knots[0]
    cubes = np.maximum(values[:, None] - knots, 0) ** 3
    divided = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    curves = divided[:, :-1] - divided[:, -1:]
    if len(knots) == 4 and knots[1] == knots[2]:
        # The limit as two knots meet, at which the second derivative may jump.
        curves[:, 1] = 3 * np.maximum(values - knots[1], 0) ** 2 - divided[:, 1]
    return np.column_stack([values, curves / span])
