"""The choices of an added-value analysis, checked."""

from dataclasses import dataclass
from typing import Literal, get_args

from pyclassifiability.errors import InputError
from pyclassifiability.models.settings import require_choice, require_count

Validation = Literal["cv", "split", "bootstrap"]
VALIDATIONS: tuple[Validation, ...] = get_args(Validation)
DEFAULT_REPEATS: dict[Validation, int] = {"cv": 20, "split": 1, "bootstrap": 200}
_MOST_REPEATS = 2000


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of ``added_value`` that decide its result, with defaults filled in."""

    horizon: float | None
    validation: Validation
    repeats: int
    k: int
    test_share: float
    n_genes: int
    gene_counts: tuple[int, ...]
    log: tuple[str, ...]
    log1p: tuple[str, ...]
    splines: tuple[str, ...]
    cutoff: float
    categories: tuple[float, ...]
    seed: int

    def __post_init__(self) -> None:
        require_choice("validation", self.validation, VALIDATIONS)
        least = 20 if self.validation == "bootstrap" else 1
        require_count("repeats", self.repeats, least=least, most=_MOST_REPEATS)
        require_count("k", self.k, least=2)
        require_count("seed", self.seed, least=0)
        require_count("n_genes", self.n_genes, least=1)
        for count in self.gene_counts:
            require_count("gene_counts", count, least=1)
        if self.validation == "split" and self.repeats != 1:
            raise InputError("A split sample is not repeated. Leave out repeats, or use cv.")
        if not 0 < self.test_share < 1:
            raise InputError(f"test_share must lie between 0 and 1, not {self.test_share!r}.")
