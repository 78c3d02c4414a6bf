"""Numbers and notes as a reader sees them."""

import math
import re

_UNDEFINED = "\N{EN DASH}"
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_CLOSING_LIST = re.compile(
    rf": (?P<items>{_QUOTED}(?:, {_QUOTED})*)(?: and (?P<more>\S+) more)?\.$"
)
_EXAMPLE = re.compile(rf", such as {_QUOTED} with {_QUOTED}")


def number(value: float, form: str = ".3f") -> str:
    """With a true minus sign, and a dash where it is undefined."""
    if math.isnan(value):
        return _UNDEFINED
    if abs(value) >= 1e7:
        form = ".2g"
    return re.sub("^-", "\N{MINUS SIGN}", f"{value:z{form}}").replace("inf", "\N{INFINITY}")


def limits(lower: float, upper: float, form: str = ".3f") -> str:
    if math.isnan(lower):
        return _UNDEFINED
    return f"{number(lower, form)} to\N{NO-BREAK SPACE}{number(upper, form)}"


def share(value: float) -> str:
    """A percentage that never rounds something to nothing, or to everything."""
    if 0 < value < 0.005 or 0.995 <= value < 1:
        return "<1%" if value < 0.5 else ">99%"
    return number(value, ".0%")


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value)


def measured(value: float) -> str:
    """A clinical value, in whatever unit, to three digits or to the whole number."""
    return number(value, ",.0f" if abs(value) >= 100 else ".3g")


def without_ids(note: str) -> str:
    """A cohort's note, without the examples or the closing list that can name patients."""

    def count(found: re.Match[str]) -> str:
        more = int((found["more"] or "0").replace(",", ""))
        return f": {len(re.findall(_QUOTED, found['items'])) + more:,} in all."

    return _CLOSING_LIST.sub(count, _EXAMPLE.sub("", note))
