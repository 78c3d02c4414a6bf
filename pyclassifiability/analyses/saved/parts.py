"""Looking inside a fitted model, whatever it is made of."""

from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
import numpy as np

from pyclassifiability.arrays import Ints
from pyclassifiability.errors import InputError
from pyclassifiability.models.catalogue import TwoClassModel
from pyclassifiability.models.coding import Column
from pyclassifiability.models.combined import MultiStep, Prevalidated
from pyclassifiability.models.dlda import Dlda
from pyclassifiability.models.expression import ExpressionModel
from pyclassifiability.models.forest import Forest
from pyclassifiability.models.logistic import Logistic
from pyclassifiability.models.plugins import ClinicalPlugin, GenePlugin
from pyclassifiability.models.risk.model import CoxScore, RiskModel
from pyclassifiability.models.router import Router

FittedModel = TwoClassModel | RiskModel
Part = TypeVar("Part")

UNSAVABLE = (
    "A forest or a scikit-learn classifier cannot be saved, since a model file holds plain "
    "numbers and no pickle. Choose another model."
)
# These reach clinical variables only through a Column.
_CODED = ExpressionModel | Logistic | Prevalidated | MultiStep | Router


def _parts(part: object) -> Iterator[object]:
    yield part
    if isinstance(part, msgspec.Struct):
        part = msgspec.structs.astuple(part)
    elif isinstance(part, dict):
        part = tuple(part.values())
    if isinstance(part, tuple):
        for inner in part:
            yield from _parts(inner)


def check_savable(model: FittedModel) -> None:
    if any(isinstance(part, Forest | GenePlugin | ClinicalPlugin) for part in _parts(model)):
        raise InputError(UNSAVABLE)


def genes_used(model: FittedModel) -> Ints:
    """The positions of all the genes that the model reads, in order."""
    used = [part.genes for part in _parts(model) if isinstance(part, Dlda | CoxScore)]
    return np.unique(np.concatenate([np.empty(0, np.int64), *used]))


def variables_used(model: object, count: int) -> list[int]:
    """Which of its ``count`` clinical variables a model, or a part of one, reads."""
    if not isinstance(model, _CODED):
        return list(range(count))
    used = {part.index for part in _parts(model) if isinstance(part, Column)}
    return sorted(used & set(range(count)))


def with_only_genes(part: Part, genes: Ints) -> Part:
    """The same model, for a matrix that has only these genes."""
    rebuilt: Any = part
    if isinstance(part, Dlda | CoxScore):
        rebuilt = msgspec.structs.replace(part, genes=np.searchsorted(genes, part.genes))
    elif isinstance(part, msgspec.Struct):
        rebuilt = msgspec.structs.replace(
            part, **with_only_genes(msgspec.structs.asdict(part), genes)
        )
    elif isinstance(part, dict):
        rebuilt = {key: with_only_genes(inner, genes) for key, inner in part.items()}
    elif isinstance(part, tuple):
        rebuilt = tuple(with_only_genes(inner, genes) for inner in part)
    result: Part = rebuilt
    return result
