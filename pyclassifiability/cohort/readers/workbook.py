"""Excel and OpenDocument workbooks."""

import zipfile

from python_calamine import CalamineError, CalamineWorkbook

from pyclassifiability.cohort.cells import as_text
from pyclassifiability.cohort.readers import limits
from pyclassifiability.cohort.readers.layout import Row, Sheet, find_table
from pyclassifiability.cohort.readers.source import Source
from pyclassifiability.cohort.wording import listed
from pyclassifiability.errors import InputError


def open_worksheet(source: Source, name: str | None, flag: str) -> Sheet:
    """The named worksheet, or the only one that holds a table."""
    try:
        limits.check(source.name, _unpacked_size(source), limits.MAX_WORKBOOK_BYTES, "bytes")
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            sheets = [
                book.get_sheet_by_name(each, load_merged_cells=False)
                for each in names
                if name in (None, each)
            ]
            tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets
            if len(tables) != 1:
                raise InputError(
                    f"{source.name} has the worksheets {listed(names, 20)}. Choose one with {flag}."
                )
            cells = tables[0].to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{source.name} cannot be read as a workbook ({error}). If it is a zip archive, "
            "unpack it; otherwise save it again as .xlsx, without a password."
        ) from None
    rows = (Row(i + 1, [_text(cell) for cell in row]) for i, row in enumerate(cells))
    return find_table(rows, source.name)


def _text(cell: object) -> str:
    """A cell as text. A true number gets a fourth decimal, so that none takes 1.234 for 1234."""
    text = as_text(cell)
    return f"{text}0" if isinstance(cell, float) and text[-4:-3] == "." else text


def _unpacked_size(source: Source) -> int:
    if not source.head.startswith(b"PK"):
        return source.size
    with zipfile.ZipFile(source.path) as archive:
        return sum(member.file_size for member in archive.infolist())
