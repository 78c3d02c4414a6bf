"""The options of a comparison. They name the learners, which the other analyses' need not load."""

from typing import Annotated, Literal

import msgspec

from pyclassifiability.analyses.options import (
    DECISIONS,
    RESAMPLING,
    GeneCounts,
    GivenFolds,
    Horizon,
)
from pyclassifiability.learners.catalogue import LEARNERS
from pyclassifiability.options import Count, Probability, Seed, about


class CompareOptions(msgspec.Struct, frozen=True):
    """The options of a comparison, apart from its learners' own."""

    models: Annotated[
        tuple[str, ...] | None,
        about(
            f"any of {', '.join(kind.name for kind in LEARNERS)}; one can have settings "
            "of its own, as in forest:n-genes=50:vector=score (default: the paper's and averaged)",
            "A,B",
        ),
    ] = None
    horizon: Horizon = None
    cutoff: Annotated[
        Probability | None,
        about(
            "the risk at which you would treat (default: the prevalence; over time, 0.2)",
            "P",
            DECISIONS,
        ),
    ] = None
    scheme: Annotated[
        Literal["leave-two-out", "leave-one-out", "k-fold"] | None,
        about(
            "the folds (default: k-fold; leave-two-out for two classes of up to 100 patients)",
            group=RESAMPLING,
        ),
    ] = None
    k: Annotated[
        Annotated[int, msgspec.Meta(ge=2, le=1_000_000)] | None,
        about("the number of stratified folds (default: 10; over time, 5)", "K", RESAMPLING),
    ] = None
    repeats: Annotated[
        Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None,
        about(
            "how often the folds are drawn (default: 100; over time, 3 to 20)",
            "N",
            RESAMPLING,
            common=True,
        ),
    ] = None
    folds: GivenFolds = None
    permutations: Annotated[
        Annotated[int, msgspec.Meta(ge=0, le=1_000_000)],
        about("test each model and the router with this many permutations", "N", RESAMPLING),
    ] = 0
    permutation_repeats: Annotated[
        Count, about("how many of the repeats each permutation reruns", "N", RESAMPLING)
    ] = 3
    gene_counts: GeneCounts = ()
    seed: Seed = 1
