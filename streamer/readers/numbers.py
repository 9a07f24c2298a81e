"""Columns of numbers, whatever marks their decimals and thousands."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from processors.arrays import Floats
from streamer.readers.sheet import Sheet

_MISSING = r"(?i)|#?n/?a|nan|null|none|nil|missing|mm?|[-–—/.]+"
_OTHER_MARK = {".": ",", ",": "."}
_APOSTROPHE = "\u2019"  # Swiss thousands
_EITHER = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"  # 1,234 and 1.234 each have two readings
_NUMBER = {
    mark: rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other} '{_APOSTROPHE}][0-9]{{3}})+)(?:[{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    for mark, other in _OTHER_MARK.items()
}


def read_numbers(
    sheet: Sheet, columns: Sequence[str], *, optional: Collection[str] = (), small: Collection[str] = ()
) -> dict[str, Floats]:
    """The columns as floats. A cell that is no number is reported, and missing.

    An `optional` column is left out if it holds mostly text. A `small` one never reaches a thousand.
    """
    floats = {name: _floats(sheet.cells[name]) for name in columns if sheet.cells[name].dtype.kind in "fiub"}
    spelled = {name: _Spelled(sheet.cells[name]) for name in columns if name not in floats}
    numeric = {name: column for name, column in spelled.items() if name not in optional or column.is_numeric}
    marks = {mark for column in numeric.values() for mark in column.marks}
    for name, column in numeric.items():
        mark = sheet.settings.decimal or _decimal_mark(sheet, name, column, marks, name in small)
        floats[name] = column.values(mark)
        unread = np.isnan(floats[name]) & column.filled[column.codes]
        sheet.report(unread, name, "is not a number; the rest of the row is kept")
    return {name: floats[name] for name in columns if name in floats}


def _floats(cells: pd.Series) -> Floats:
    return cells.to_numpy(np.float32 if cells.dtype == np.float32 else np.float64, na_value=np.nan)


class _Spelled:
    """A column's distinct texts, and what they show of its decimal mark."""

    def __init__(self, cells: pd.Series) -> None:
        self.typed = np.full(len(cells), np.nan)  # cells that a workbook or JSON holds as numbers
        if cells.dtype == object:
            self.typed = np.array([_typed(cell) for cell in cells], float)
            cells = cells.where(np.isnan(self.typed))
        self.codes, distinct = pd.factorize(cells.astype("str"), use_na_sentinel=False)
        self.texts = pd.Series(distinct).fillna("").str.normalize("NFKC").str.strip().str.replace("−", "-")
        if str(cells.name).startswith("precipitation"):
            self.texts = self.texts.replace("T", "0")  # a trace
        self.filled = ~self.texts.str.fullmatch(_MISSING).to_numpy(bool)
        self.fits = {mark: self.texts.str.fullmatch(form).to_numpy(bool) for mark, form in _NUMBER.items()}
        uses = np.bincount(self.codes, minlength=len(distinct))
        only = {mark: uses[self.fits[mark] & ~self.fits[other]].sum() for mark, other in _OTHER_MARK.items()}
        self.marks = +Counter(only)
        numbers = uses[self.fits["."] | self.fits[","]].sum() + np.isfinite(self.typed).sum()
        self.is_numeric = numbers > uses[self.filled].sum() / 2

    def values(self, mark: str) -> Floats:
        texts = self.texts.where(self.fits[mark]).str.replace(rf"[^-+\deE{mark}]", "", regex=True)
        values = np.asarray(pa.array(texts.str.replace(",", ".")).cast(pa.float64()))[self.codes]
        return np.where(np.isnan(self.typed), values, self.typed)


def _typed(cell: object) -> float:
    return float(cell) if isinstance(cell, float | int) and abs(cell) < 1e300 else np.nan


def _decimal_mark(sheet: Sheet, name: str, column: _Spelled, table_marks: set[str], small: bool) -> str:
    """The mark that the column shows, else the one that the rest of the table shows."""
    if column.marks:
        return column.marks.most_common(1)[0][0]
    doubtful = column.texts.str.fullmatch(_EITHER).to_numpy(bool)
    if not doubtful.any():
        return "."
    has_commas = column.texts[doubtful].str.contains(",").any()
    if small:
        return "," if has_commas else "."
    if not has_commas and not sheet.points_may_group and "," not in table_marks:
        return "."
    if len(table_marks) == 1:
        return next(iter(table_marks))
    sheet.doubt(
        doubtful[column.codes],
        name,
        "is ambiguous: nothing shows whether its mark is for decimals or thousands; "
        'set decimal = "." or "," in [reading], or pass --decimal',
    )
    return "."
