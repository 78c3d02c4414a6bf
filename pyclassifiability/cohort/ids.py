"""Ids of samples and genes: reading them as text, and matching them across their spellings."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pyclassifiability.cohort.cells import as_text, name_key
from pyclassifiability.cohort.table import Table
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError

INDEX = -1  # Stands for the frame's index among column positions.
# A spreadsheet's, HTSeq's and STAR's.
TOTALS = frozenset(
    {
        *("total", "totals", "grand total", "sum", "mean", "average", "median"),
        *("__no_feature", "__ambiguous", "__too_low_aqual", "__not_aligned"),
        *("__alignment_not_unique", "n_unmapped", "n_multimapping", "n_nofeature", "n_ambiguous"),
    }
)
_EXTENSIONS = r"(?:bam|sam|cram|cel|f(?:ast)?q|counts?|htseq|results|rcc|idat|sf|h5|txt|[ct]sv)"
_FILE = re.compile(rf"(?:\.{_EXTENSIONS})+(?:\.gz)?$|(?=^(?:\.*/|\w:\\))", re.IGNORECASE)
_SEPARATOR = re.compile(r"[/\\]")
# Ensembl's and RefSeq's. Elsewhere a final '.1' may be all that tells two ids apart.
_VERSIONED = re.compile(r"(ENS[A-Z]+\d{6,}|[NX][MRP]_\d+)\.\d+(?:_\d+)?")
_PATIENT = r"TCGA[-._]([A-Z\d]{2})[-._]([A-Z\d]{4})"
_TCGA_PATIENT = re.compile(_PATIENT, re.IGNORECASE)
_BARCODE = re.compile(rf"{_PATIENT}(?:[-._](\d\d[A-Z]?)(?:[-._].*)?)?", re.IGNORECASE)
PRIMARY_TUMOUR, OTHER_TUMOUR, NOT_TUMOUR = range(3)


def as_ids(values: Iterable[object]) -> list[str]:
    """Ids are text, and never missing: 'NA' and '007' stay as they are."""
    return [as_text(value).strip() for value in values]


def ids_at(table: Table, position: int) -> list[str]:
    values = table.frame.index if position == INDEX else table.frame.iloc[:, position]
    return as_ids(values.tolist())


def is_row_counter(table: Table, position: int) -> bool:
    """Whether this is the nameless 0, 1, 2 of pandas or the 1, 2, 3 of ``write.csv``."""
    if position == INDEX:
        index = table.frame.index
        return index.name is None and pd.api.types.is_integer_dtype(index)
    nameless = name_key(table.frame.columns[position]) in ("", "x", "unnamed:0")
    return nameless and all(sample.isdigit() for sample in ids_at(table, position))


def without_totals(table: Table, labels: list[str]) -> Table:
    """The table without rows that sum up the others, as spreadsheets and read counters add."""
    kept = [i for i, label in enumerate(labels) if label.casefold() not in TOTALS]
    # Where such a word repeats, as 'total' does for a kind of surgery, it is a value.
    if len(kept) == len(labels) or TOTALS & set(repeats(map(str.casefold, labels))):
        return table
    totals = listed(label for label in labels if label.casefold() in TOTALS)
    return table.take(np.array(kept, np.int64)).noting(
        f"Summary rows of {table.source} skipped: {totals}."
    )


def indexed(table: Table, position: int) -> Table:
    """The table with these ids as its index. Empty and repeated ids are refused."""
    ids = ids_at(table, position)
    column = "index" if position == INDEX else table.frame.columns[position]
    if "" in ids:
        raise InputError(
            f"{table.place(ids.index(''), column)}: the sample id is empty. Fill it in or delete "
            "the row; if the ids are in another column, give --id-column."
        )
    if repeated := repeats(ids):
        second = ids.index(repeated[0], ids.index(repeated[0]) + 1)
        raise InputError(
            f"{table.place(second, column)}: sample ids are repeated: {listed(repeated)}. Keep "
            "one row for each; if the ids are in another column, give --id-column."
        )
    return replace(table, frame=table.frame.set_axis(pd.Index(ids, name="sample")))


def repeats(values: Iterable[str]) -> list[str]:
    return [value for value, count in Counter(values).items() if count > 1]


def match_ids(ids: Sequence[str], others: Sequence[str]) -> dict[int, int]:
    """Positions in ``ids`` to positions in ``others``: equal, or else alike and one-to-one."""
    return Spellings(ids).match(Spellings(others))


class Barcode(NamedTuple):
    """A TCGA barcode's patient and, if it is long enough, its sample's type and vial, as '01A'."""

    patient: str
    sample: str

    @classmethod
    def of(cls, text: str) -> Self | None:
        """Read a barcode, also from a file's name. Any other text gives None."""
        found = _BARCODE.fullmatch(_file_stem(text)) if "tcga" in text.lower() else None
        if found is None:
            return None
        return cls(f"TCGA-{found[1]}-{found[2]}".upper(), (found[3] or "").upper())

    @property
    def tissue(self) -> int:
        """Rank the sample's type. From 10 on they are normal tissue, controls and cell lines."""
        code = int(self.sample[:2] or 1)
        if code in (1, 3, 9):
            return PRIMARY_TUMOUR
        return OTHER_TUMOUR if code < 10 or code == 40 else NOT_TUMOUR

    @property
    def rank(self) -> tuple[int, str]:
        """Order a patient's samples: a primary tumour before another, and then by vial."""
        return self.tissue, self.sample

    def fits(self, other: Self) -> bool:
        """Tell whether two barcodes of one patient can be of one sample."""
        return self.sample.startswith(other.sample) or other.sample.startswith(self.sample)


def tcga_patient(text: str) -> str | None:
    """Return the patient's barcode, if the text starts with one."""
    found = _TCGA_PATIENT.match(text)
    return f"TCGA-{found[1]}-{found[2]}".upper() if found else None


def id_key(sample: str) -> str:
    """What an id shares with the form that R's ``make.names`` gives it, in any letter case."""
    return re.sub(r"^x(?=[\d.])", "", re.sub(r"[\W_]", ".", sample.casefold()))


def _file_stem(text: str) -> str:
    return _FILE.sub("", _SEPARATOR.split(text)[-1]) if _FILE.search(text) else text


def _bare_key(text: str) -> str:
    """The key of an id without a gene's version, or a file's folder and extension."""
    versioned = _VERSIONED.fullmatch(text)
    return id_key(versioned[1] if versioned else _file_stem(text))


class Spellings:
    """A list of ids, which keeps their other spellings so that it can be matched many times."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids = ids
        self._positions = {text: i for i, text in enumerate(ids) if text}
        self._groups: dict[Callable[[str], str], dict[str, list[str]]] = {}

    def match(self, others: "Spellings") -> dict[int, int]:
        """Pair positions here with positions there, by ever looser rules while any are left."""
        found = {text: text for text in self._positions if text in others._positions}
        for rule in (Spellings._alike, Spellings._bare, Spellings._by_barcode, Spellings._in_files):
            if len(found) < min(len(self._positions), len(others._positions)):
                found |= rule(self, others, found)
        return {i: others._positions[found[x]] for i, x in enumerate(self.ids) if x in found}

    def _alike(self, others: "Spellings", found: dict[str, str]) -> dict[str, str]:
        return _one_to_one(self._by(id_key), others._by(id_key), found)

    def _bare(self, others: "Spellings", found: dict[str, str]) -> dict[str, str]:
        return _one_to_one(self._by(_bare_key), others._by(_bare_key), found)

    def _by(self, key: Callable[[str], str]) -> dict[str, list[str]]:
        if key not in self._groups:
            self._groups[key] = defaultdict(list)
            for text in self._positions:
                self._groups[key][key(text)].append(text)
        return self._groups[key]

    @cached_property
    def _barcodes(self) -> dict[str, list[tuple[str, Barcode]]]:
        """Each patient's barcodes, the preferred first."""
        read = [(text, barcode) for text in self._positions if (barcode := Barcode.of(text))]
        patients = defaultdict(list)
        for text, barcode in sorted(read, key=lambda x: (x[1].rank, x[0])):
            patients[barcode.patient].append((text, barcode))
        return patients

    def _by_barcode(self, others: "Spellings", found: dict[str, str]) -> dict[str, str]:
        pairs, taken = {}, set(found.values())
        for ours, theirs in self._barcode_pairs(others):
            if ours not in found and ours not in pairs and theirs not in taken:
                pairs[ours] = theirs
                taken.add(theirs)
        return pairs

    def _barcode_pairs(self, others: "Spellings") -> Iterator[tuple[str, str]]:
        for patient, barcodes in self._barcodes.items():
            for ours, a in barcodes:
                for theirs, b in others._barcodes.get(patient, ()):
                    # A patient's barcode stands for their tumour, and never for normal tissue.
                    if a.fits(b) and (a.tissue == NOT_TUMOUR) == (b.tissue == NOT_TUMOUR):
                        yield ours, theirs

    @cached_property
    def _files(self) -> dict[str, list[list[str]]]:
        """For each id that is a file's name, the places in it where a sample's id may start."""
        files = {
            text: [_words(part) for part in _SEPARATOR.split(text)]
            for text in self._positions
            if _FILE.search(text) and not Barcode.of(text)
        }
        # Words that begin every name, such as a folder that R has joined on, can be passed over.
        places = zip(*(parts[-1] for parts in files.values()), strict=False)
        shared = len(list(takewhile(lambda words: len(set(words)) == 1, places)))
        return {
            text: [*parts, *(parts[-1][start + 1 :] for start in range(shared))]
            for text, parts in files.items()
        }

    def _in_files(self, others: "Spellings", found: dict[str, str]) -> dict[str, str]:
        """Pair ids with the files whose name or folder starts with them."""
        if not others._files:
            return {}
        ids = {tuple(_words(text)): text for text in self._positions}
        claims = []
        for file in others._files.keys() - found.values():
            held = {_leading_id(words, ids) for words in others._files[file]}
            claims += [(text, file) for text in held if text is not None]
        # Once two files hold one id, the rest of a name matters: 'S1_tumour' and 'S1_normal'.
        ambiguous = repeats([*found, *(text for text, _ in claims)]) or repeats(
            f for _, f in claims
        )
        return {} if ambiguous or len(ids) < len(self._positions) else dict(claims)


def _one_to_one(
    ours: dict[str, list[str]], theirs: dict[str, list[str]], found: dict[str, str]
) -> dict[str, str]:
    pairs, taken = {}, set(found.values())
    for key in ours.keys() & theirs.keys():
        here = [text for text in ours[key] if text not in found]
        there = [text for text in theirs[key] if text not in taken]
        if len(here) == len(there) == 1:
            pairs[here[0]] = there[0]
    return pairs


def _words(text: str) -> list[str]:
    # STAR joins 'Aligned' to the sample's name without a mark between.
    return re.findall(r"[^\W_]+", text.replace("Aligned.", ".Aligned.").casefold())


def _leading_id(words: list[str], ids: dict[tuple[str, ...], str]) -> str | None:
    """The longest id that these words start with."""
    starts = (tuple(words[:length]) for length in range(len(words), 0, -1))
    return next((ids[start] for start in starts if start in ids), None)
