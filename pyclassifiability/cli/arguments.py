"""Command-line arguments, made from the options that the package declares."""

import argparse
import csv
from collections.abc import Callable, Iterable
from typing import Any

from msgspec import inspect as types

from pyclassifiability.options import Option, flag

_PARSERS: dict[type, Callable[[str], Any]] = {types.IntType: int, types.FloatType: float}


class _Once(argparse.Action):
    """argparse would keep the last of an option's values, and drop the others in silence."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        seen = vars(namespace).setdefault("seen", set())
        if self.dest in seen:
            parser.error(f"{option} is given twice. Keep one.")
        seen.add(self.dest)
        setattr(namespace, self.dest, values)


def refuse_repeats(parser: argparse.ArgumentParser) -> None:
    """Make it an error to repeat any option that takes one value."""
    parser.register("action", None, _Once)


def add_options(parser: argparse.ArgumentParser, options: Iterable[Option]) -> None:
    """Add a flag for each option but those that take any object, which belong to Python."""
    groups: dict[str | None, Any] = {None: parser}
    for option in options:
        if option.metavar or not isinstance(option.kind, types.AnyType):
            if option.group not in groups:
                groups[option.group] = parser.add_argument_group(option.group)
            groups[option.group].add_argument(flag(option.name), **_keywords(option))


def given(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Return those of these options that the user gave, as keyword arguments."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def _keywords(option: Option) -> dict[str, Any]:
    text, kind = option.help.replace("%", "%%"), option.kind
    if isinstance(kind, types.BoolType):
        return {"help": text, "action": "store_true", "default": None}
    if isinstance(option.default, str | int | float):
        text += f" (default: {option.default})"
    keywords = {"help": text, "metavar": option.metavar}
    if isinstance(kind, types.LiteralType):
        return keywords | {"choices": kind.values}
    if isinstance(kind, types.VarTupleType):
        return keywords | {"action": "extend", "type": _list_of(type(kind.item_type))}
    return keywords | {"type": _PARSERS.get(type(kind), str)}


def _list_of(kind: type) -> Callable[[str], list[Any]]:
    # argparse names this function in its message for a bad value.
    def comma_separated(text: str) -> list[Any]:
        """Double quotes protect a comma within an item."""
        rows = csv.reader(text.splitlines(), skipinitialspace=True)
        items = [item.strip() for row in rows for item in row if item.strip()]
        return list(map(_PARSERS.get(kind, str), items))

    return comma_separated
