"""Columns of times, however they are spelled, brought to UTC."""

from typing import Final

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from processors.arrays import Mask
from streamer.readers.sheet import Sheet

_NAIVE: Final = "datetime64[us]"
_EARLIEST, _LATEST = np.datetime64("1900-01-01", "us"), np.datetime64("2200-01-01", "us")
_DATE = (
    r"\d{8}|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[-. ]+[A-Z]{3,9}[-., ]+\d{2,4}|[A-Z]{3,9}[. ]+\d\d?[, ]+\d{4}"
)
_TIME = (
    rf"^(?P<date>{_DATE})"
    r"(?:[T_, ]+(?P<hour>\d\d?)(?::?(?P<minute>[0-5]\d)(?::?(?P<second>[0-5]\d(?:\.\d+)?))?)?"
    r" ?(?P<half>[AP]M)?)? ?(?P<zone>Z|UTC|GMT|(?P<sign>[-+])(?P<zone_h>[01]\d)(?::?(?P<zone_m>[0-5]\d))?)?$"
)
_CLEAR_DATES = ("%Y-%m-%d", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%d-%b-%y")
_ORDERS = {True: ("%d-%m-%Y", "%d-%m-%y"), False: ("%m-%d-%Y", "%m-%d-%y"), None: ("%y-%m-%d",)}


def read_times(sheet: Sheet, column: str, *, zone: str | None, optional: bool = False) -> pd.Series:
    """A column as UTC times. Those without an offset are in `zone`. Rows that cannot be dated are refused."""
    times, local = _clock_times(sheet, column)
    bad = ~((times >= _EARLIEST) & (times < _LATEST)).to_numpy()
    times = times.mask(bad) if bad.any() else times
    if optional and bad.any():
        bad &= sheet.text(column).notna().to_numpy()
    sheet.refuse(bad, column, "is not a date and time, such as 2024-03-01T06:00Z")
    if zone and local.any():
        times = times.mask(local, _from_zone(sheet, column, times.where(local), zone))
    # Spreadsheets keep times as fractions of a day, which drift by milliseconds.
    return pd.Series(times.dt.round("s").dt.tz_localize("UTC"))


def _clock_times(sheet: Sheet, column: str) -> tuple[pd.Series, Mask]:
    """Naive times, and which of them are local. The others are UTC."""
    cells = sheet.cells[column]
    if cells.dtype.kind == "M":
        naive = cells.dt.tz is None
        return (cells if naive else cells.dt.tz_convert(None)).astype(_NAIVE), np.full(len(cells), naive)
    text = cells.astype("str")
    for zone in ("UTC", None):
        try:  # a failing cast is slow, so a sample goes first
            pa.array(text.iloc[:100]).cast(pa.timestamp("us", zone))
            times = np.asarray(pa.array(text).cast(pa.timestamp("us", zone)))
        except pa.ArrowInvalid:
            continue
        return pd.Series(times, cells.index), np.full(len(cells), zone is None)
    codes, distinct = pd.factorize(sheet.text(column).fillna(""))
    spelled, local = _spelled(sheet, column, pd.Series(distinct), codes)
    return pd.Series(spelled.to_numpy(_NAIVE)[codes], cells.index), local[codes]


def _spelled(sheet: Sheet, column: str, texts: pd.Series, codes: np.ndarray) -> tuple[pd.Series, Mask]:
    texts = (
        texts.str.normalize("NFKC").str.upper().str.replace(r"^((?:19|20)\d{6})(\d+)", r"\1 \2", regex=True)
    )
    matches = pa.table({"": pc.extract_regex(pa.array(texts), _TIME)}).flatten()
    parts = matches.to_pandas().fillna("").rename(columns=lambda name: name.removeprefix("."))
    hour, minute, second, zone_h, zone_m = (
        parts[name].replace("", "0").astype(float)
        for name in ("hour", "minute", "second", "zone_h", "zone_m")
    )
    hour = hour.where(parts["half"] == "", hour.where(hour <= 12) % 12 + 12 * (parts["half"] == "PM"))
    seconds = hour * 3600 + minute * 60 + second
    offset = (zone_h * 3600 + zone_m * 60) * np.where(parts["sign"] == "-", -1, 1)
    times = _dates(sheet, column, parts["date"], codes) + _seconds(seconds.where(seconds <= 86400) - offset)
    unix = texts.where(texts.str.fullmatch(r"1[0-8][0-9]{8}(?:\.[0-9]+)?")).astype(float)
    is_local = (parts["zone"] == "") & unix.isna()
    return times.fillna(np.datetime64(0, "us") + _seconds(unix)), is_local.to_numpy()


def _seconds(seconds: pd.Series) -> pd.Series:
    return (seconds * 1e6).round().astype("timedelta64[us]")


def _dates(sheet: Sheet, column: str, texts: pd.Series, codes: np.ndarray) -> pd.Series:
    """Dates, in the one order of day and month that fits them all."""
    texts = texts.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
    texts = texts.str.replace(r"\W+", "-", regex=True)
    clear = _parsed(texts, _CLEAR_DATES)
    texts = texts.where(clear.isna())
    if sheet.settings.day_first is not None:
        return clear.fillna(_parsed(texts, _ORDERS[sheet.settings.day_first]))
    orders = pd.DataFrame({str(order): _parsed(texts, formats) for order, formats in _ORDERS.items()})
    known = orders.notna()
    commonest = orders.columns[int(np.argmax(np.bincount(codes) @ known.to_numpy(int)))]
    fitting = orders.loc[:, known.eq(known.any(axis=1), axis=0).all()]
    if fitting.columns.empty:
        doubtful = known.any(axis=1) & ~known[commonest]
        cause = "has day and month in another order than other rows have; mend the file"
    else:
        doubtful = fitting.max(axis=1) > fitting.min(axis=1)
        cause = (
            "is ambiguous: no row settles the order of day and month; "
            "set day_first in [reading], or pass --day-first or --month-first"
        )
    sheet.doubt(doubtful.to_numpy()[codes], column, cause)
    return clear.fillna(orders[commonest])


def _parsed(texts: pd.Series, formats: tuple[str, ...]) -> pd.Series:
    codes, distinct = pd.factorize(texts.fillna(""))
    dates = np.full(len(distinct), "NaT", _NAIVE)
    for form in formats:
        found = pd.to_datetime(distinct, format=form, errors="coerce").to_numpy(_NAIVE)
        dates = np.where(np.isnat(dates), found, dates)
    return pd.Series(dates[codes])


def _from_zone(sheet: Sheet, column: str, local: pd.Series, zone: str) -> pd.Series:
    summer, winter = (
        local.dt.tz_localize(zone, ambiguous=np.full(len(local), first), nonexistent="NaT").dt.tz_convert(
            None
        )
        for first in (True, False)
    )
    skipped = (summer.isna() & local.notna()).to_numpy()
    sheet.refuse(skipped, column, f"does not exist in {zone}: the clocks went forward")
    twice = summer < winter
    if not twice.any():
        return pd.Series(summer)
    # The repeated hour is settled only where a station has both passes, in a file that runs in time order.
    station = sheet.text("station").fillna("") if "station" in sheet else pd.Series("", local.index)
    same = local.groupby([station, local])
    paired = twice & (same.transform("size") == 2)
    settled = summer.mask(twice)
    for direction in (1, -1):
        times = summer.mask(paired & (same.cumcount() == (direction > 0)), winter).mask(twice & ~paired)
        steps = times.dropna().groupby(station).diff().dt.total_seconds() * direction
        ordered = ~station.isin(station.loc[steps.index[steps <= 0]])
        anchored = (~twice & local.notna()).groupby(station).transform("any") | (direction > 0)
        settled = settled.fillna(times.where(ordered & anchored))
    cause = f"occurs twice in {zone}, and the rows do not show which is meant; add its offset"
    sheet.refuse((twice & settled.isna()).to_numpy(), column, cause)
    return pd.Series(settled)
