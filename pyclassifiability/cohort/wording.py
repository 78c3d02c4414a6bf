"""Small pieces of messages."""

from collections.abc import Iterable


def listed(items: Iterable[object], limit: int = 6) -> str:
    """The first few items, quoted, and how many more there are."""
    texts = [str(item) for item in items]
    shown = ", ".join(
        repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:limit]
    )
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def counted(count: int, noun: str) -> str:
    """'1 gene', '2 genes'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
