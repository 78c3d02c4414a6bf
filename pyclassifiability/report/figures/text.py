"""Users' names in figures: whole, in any script, and broken into lines that fit."""

import re
import textwrap
from unicodedata import east_asian_width

# How many columns of text fit across a figure.
FULL_LINE = 68
# Follows each broad character, so that textwrap counts it twice.
_FILLER = "\0"
_CONTROLS = re.compile("[\0-\x1f\ufffe\uffff]")


def columns(text: str) -> int:
    """Roughly how wide text is, in digits."""
    return len(_padded(text))


def wrapped(text: str, width: int = FULL_LINE) -> str:
    lines = textwrap.wrap(_padded(text), width, break_on_hyphens=False)
    return "\n".join(filter(None, (line.replace(_FILLER, "") for line in lines)))


def line_count(text: str) -> int:
    return text.count("\n") + 1


def _padded(text: str) -> str:
    padded, excess = [], 0.0
    for character in _CONTROLS.sub(" ", text):
        fillers, excess = divmod(excess + _excess_width(character), 1)
        padded.append(character + _FILLER * int(fillers))
    return "".join(padded)


def _excess_width(character: str) -> float:
    if east_asian_width(character) in "WF" or character in "MW@%":
        return 1
    return 0.35 if character.isupper() or character in "mw" or not character.isascii() else 0
