"""Whether routing helped, from paired intervals."""

from enum import StrEnum

import pandas as pd

_SINGLE_SOURCES = ("expression", "clinical")
_WITHOUT_ROUTING = (*_SINGLE_SOURCES, "prevalidation", "forest")


class RoutingVerdict(StrEnum):
    HELPS = "routing helps"
    UNCLEAR = "no evidence that routing helps"
    NO_HELP = "routing did not help here"


def routing_verdict(differences: pd.DataFrame) -> RoutingVerdict | None:
    """None unless ``multistep``, ``expression`` and ``clinical`` were all compared.

    Routing helps where ``multistep`` has a lower error than each of the paper's other models,
    and its intervals against the genes alone and the clinical variables alone lie below 0.
    """
    against = differences[differences["model"] == "multistep"].set_index("reference")
    if not set(_SINGLE_SOURCES) <= set(against.index):
        return None
    if (against["difference"].filter(_WITHOUT_ROUTING) >= 0).any():
        return RoutingVerdict.NO_HELP
    clear = (against["upper"].filter(_SINGLE_SOURCES) < 0).all()
    return RoutingVerdict.HELPS if clear else RoutingVerdict.UNCLEAR
