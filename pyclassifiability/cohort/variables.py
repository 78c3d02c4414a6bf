"""A clinical variable, as frozen at training."""

import msgspec


class Variable(msgspec.Struct, frozen=True):
    """A clinical variable.

    Attributes
    ----------
    name
        The column's name.
    levels
        A factor's levels, sorted by code point, or None for a number.
    """

    name: str
    levels: tuple[str, ...] | None = None
