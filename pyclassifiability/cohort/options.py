"""The options that define a cohort."""

from collections.abc import Iterable
from typing import Any, Literal, Self

import msgspec
import numpy as np

from pyclassifiability.cohort.cells import as_text
from pyclassifiability.errors import InputError

Scale = Literal["log", "linear", "counts"]

CLASS_OPTIONS = ("outcome", "poor", "good")
EVENT_OPTIONS = ("event", "event_value", "competing_value", "censored_value")
TIME_OPTIONS = ("time", *EVENT_OPTIONS, "poor_before", "good_after", "good_without_event")
_LISTS = ("variables", "factors", *CLASS_OPTIONS[1:], *EVENT_OPTIONS[1:])


class CohortOptions(
    msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """Which patients, variables and outcome, and how to read the files. See `Cohort`."""

    variables: tuple[str, ...] | None = None
    factors: tuple[str, ...] = ()
    outcome: str | None = None
    poor: tuple[str, ...] = ()
    good: tuple[str, ...] = ()
    time: str | None = None
    event: str | None = None
    event_value: tuple[str, ...] = ()
    competing_value: tuple[str, ...] = ()
    censored_value: tuple[str, ...] = ()
    poor_before: float | None = None
    good_after: float | None = None
    good_without_event: bool = False
    where: str | None = None
    marker: str | None = None
    risk_groups: str | None = None
    scale: Scale | None = None
    id_column: str | None = None
    patient_column: str | None = None
    gene_column: str | None = None
    samples_in: Literal["columns", "rows"] | None = None
    sample_table: str | None = None
    sheet: str | None = None
    expression_sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Options as people give them: None for the default, one value in place of a list."""
        given = {name: value for name, value in options.items() if value is not None}
        for name, value in given.items():
            if name in _LISTS:
                several = isinstance(value, Iterable) and not isinstance(value, str)
                given[name] = [as_text(item) for item in (value if several else [value])]
            elif isinstance(value, np.generic):
                given[name] = value.item()
            elif name == "sample_table":
                given[name] = str(value)
        try:
            return msgspec.convert(given, cls)
        except msgspec.ValidationError as error:
            raise InputError(f"Bad cohort option: {error}.") from None

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, as keyword arguments."""
        return dict(msgspec.to_builtins(self))

    def columns(self) -> list[str]:
        """The clinical columns that hold the variables, the marker and the outcome."""
        names = (*(self.variables or ()), self.marker, self.outcome, self.time, self.event)
        return [name for name in names if name is not None]

    def check_outcome(self) -> None:
        """Refuse an outcome that is stated twice, in part or not at all."""
        given = self.given()
        if self.outcome is not None:
            if extra := [name for name in TIME_OPTIONS if name in given]:
                flag = "--" + extra[0].replace("_", "-")
                raise InputError(f"--outcome and {flag} state the outcome in two ways. Keep one.")
        elif self.time is None or self.event is None:
            raise InputError(
                "State the outcome: --outcome COLUMN, or --time COLUMN and --event COLUMN."
            )
        elif self.poor or self.good:
            raise InputError("--poor and --good go with --outcome. With --event use --event-value.")
        elif self.poor_before is None or self.good_after is None:
            if given.keys() & {"poor_before", "good_after", "good_without_event"}:
                raise InputError("Two classes need both --poor-before and --good-after.")
        elif not 0 < self.poor_before <= self.good_after:
            raise InputError(
                f"--poor-before ({self.poor_before:g}) must be above 0 and no later than "
                f"--good-after ({self.good_after:g}), or a patient could be in both classes."
            )
