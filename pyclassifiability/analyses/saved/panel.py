"""The genes that a saved model reads, and lining up new patients' expression with them."""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np

from pyclassifiability.arrays import Floats
from pyclassifiability.cohort.assays import Assays
from pyclassifiability.cohort.expression import log_counts, log_intensities
from pyclassifiability.cohort.ids import match_ids
from pyclassifiability.cohort.options import Scale
from pyclassifiability.cohort.wording import counted, listed
from pyclassifiability.errors import InputError

_MOST_MISSING = 0.5
# Averages over fewer genes or patients than this vary too much to be judged as strictly.
_MANY_GENES = 20
_MANY_PATIENTS = 10
_SPREAD_FACTOR = 2.5  # Logs to base 2 and to base 10 differ by 3.3.


class Panel(msgspec.Struct, frozen=True):
    """A model's genes, and how their training values lay.

    A patient's *distance* is the root mean square of their differences from the genes' medians,
    and their *shift* is the median of those differences.

    Attributes
    ----------
    distances
        The smallest, median and largest distance in training.
    scale, genes_measured
        The training file's scale, and how many genes the cohort had.
    """

    genes: tuple[str, ...]
    medians: Floats
    distances: tuple[float, float, float]
    largest_shift: float
    scale: Scale
    genes_measured: int

    @classmethod
    def learn(cls, genes: Sequence[str], values: Floats, scale: Scale, measured: int) -> Self:
        medians = np.median(values, axis=0)
        distance, shift = _distance_and_shift(values - medians)
        low, middle, high = np.quantile(distance, [0, 0.5, 1]).tolist()
        return cls(tuple(genes), medians, (low, middle, high), float(shift.max()), scale, measured)

    def line_up(
        self, assays: Assays, samples: list[str], scale: Scale | None
    ) -> tuple[Floats, list[str]]:
        """These samples by the model's genes, on the log scale and without gaps; and notes."""
        source, columns = assays.table.source, self._columns(assays)
        values = assays.values(samples)
        scale = scale or self.scale
        if scale == "counts":
            self._check_whole_library(assays)
            values = log_counts(values, source)
        values = values.take(columns, axis=1)
        if scale == "linear":
            values = log_intensities(values)
        gaps = np.isnan(values)
        if poor := [s for s, row in zip(samples, gaps, strict=True) if row.mean() > _MOST_MISSING]:
            raise InputError(
                f"{source} lacks over half of the model's genes for {listed(poor)}. "
                "Repeat the assay, or take such samples out of the file."
            )
        values = np.where(gaps, self.medians, values)
        self._check_scale(values, samples, source, scale)
        filled = f"Filled {counted(int(gaps.sum()), 'missing value')} with the training median."
        return values, [filled] if gaps.any() else []

    def _columns(self, assays: Assays) -> list[int]:
        found = match_ids(self.genes, assays.genes)
        if absent := [gene for i, gene in enumerate(self.genes) if i not in found]:
            repeated = [gene for gene in absent if f"{gene} (1)" in assays.genes]
            remedy = (
                f"It has several rows for {listed(repeated)}: keep one each."
                if repeated
                else f"Its genes are named like {listed(assays.genes, 3)}. Use the training "
                "data's platform and ids; if they are in another column, give --gene-column."
            )
            raise InputError(
                f"{assays.table.source} lacks {len(absent):,} of the model's "
                f"{counted(len(self.genes), 'gene')}: {listed(absent)}. {remedy}"
            )
        return [found[i] for i in range(len(self.genes))]

    def _check_whole_library(self, assays: Assays) -> None:
        if len(assays.genes) < 0.95 * self.genes_measured:
            raise InputError(
                f"{assays.table.source} has counts of {len(assays.genes):,} genes, and training "
                f"had {self.genes_measured:,}. Counts per million depend on them all, so give "
                "the whole table of counts."
            )

    def _check_scale(self, values: Floats, samples: list[str], source: str, scale: Scale) -> None:
        low, middle, high = self.distances
        distance, shift = _distance_and_shift(values - self.medians)
        many_genes = len(self.genes) >= _MANY_GENES
        slack = 1 if many_genes else 3
        odd = distance > slack * max(3 * middle, 1.5 * high)
        odd |= shift > slack * max(middle, 2 * self.largest_shift)
        if many_genes:
            odd |= distance < low / 3
        if odd.any():
            first = int(odd.argmax())
            raise _scale_error(
                source,
                f"read as '{scale}', the model's genes in {samples[first]!r} have a median of "
                f"{np.median(values[first]):.3g} and lie {distance[first]:.3g} from their "
                f"training medians, against {np.median(self.medians):.3g} and {middle:.3g} in "
                f"training ({odd.sum()} of {counted(len(samples), 'sample')} are as far out)",
            )
        if many_genes and middle > 0:
            self._check_group(values, source)

    def _check_group(self, values: Floats, source: str) -> None:
        """Another unit or offset can look plausible patient by patient, but not in a group."""
        distinct = values[np.unique(values.sum(axis=1), return_index=True)[1]]
        if len(distinct) < _MANY_PATIENTS:
            return
        usual, medians = self.distances[1], np.median(distinct, axis=0)
        spread = np.median(_distance_and_shift(distinct - medians)[0])
        shift = np.median(medians - self.medians)
        if abs(shift) > 1.5 * usual or not 1 / _SPREAD_FACTOR <= spread / usual <= _SPREAD_FACTOR:
            raise _scale_error(
                source,
                f"the model's genes are shifted by {shift:+.3g} and vary between patients by "
                f"{spread:.3g}, against {usual:.3g} in training",
            )


def _scale_error(source: str, evidence: str) -> InputError:
    return InputError(
        f"{source} is on a different scale from the training data: {evidence}. Normalise it as "
        "the training data was or, if only the logarithm differs, give --scale."
    )


def _distance_and_shift(differences: Floats) -> tuple[Floats, Floats]:
    distance = np.hypot.reduce(differences, axis=1, initial=0) / np.sqrt(differences.shape[1])
    return distance, np.abs(np.median(differences, axis=1))
