"""Text files of METARs: one a line, or WMO bulletins, in which a report may span lines."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

import pandas as pd

_REPORT = r"(?:(?:METAR|SPECI|COR)\s+){0,3}[A-Z][A-Z0-9]{2,3}\s+(?:COR\s+)?"
# A date in front: 202403010050 (Ogimet), or 2024/03/01 00:50 (NOAA's station and cycle files).
_STAMP = re.compile(r"(\d{4})[-/]?(\d\d)[-/]?(\d\d)[ T]?(\d\d):?(\d\d)(?::\d\dZ?)?(?:\s+|$)")
_START = re.compile(rf"{_REPORT}(?:\d{{6}}Z|\d{{6}}\s|NIL)", re.IGNORECASE)
_ANY_REPORT = re.compile(rf"(?:^|\s){_REPORT}\d{{6}}Z\s", re.IGNORECASE)
_HEADING = re.compile(r"[A-Z]{4}(?:\d\d)? [A-Z]{4} \d{6}(?: (?P<amendment>[A-Z]{3}))?")
_FRAMING = re.compile(r"\d{3,5}|(?:METAR|SPECI)(?: \d{6}Z?)?|MTR\w{3}|NNNN|ZCZC.*|#.*|```\w*|", re.IGNORECASE)


def holds_metars(head: str) -> bool:
    return bool(_ANY_REPORT.search(head))


def metar_table(text: str, received: datetime) -> pd.DataFrame:
    """A row for each report: `metar`, whether its bulletin is `corrected`, and when it was `received`."""
    found = pd.DataFrame(_reports(text, received), columns=["line", "metar", "corrected", "received"])
    return found.set_index("line")


def _reports(text: str, received: datetime) -> Iterator[tuple[int, str, bool, datetime]]:
    lines: list[str] = []
    first, corrected, in_bulletin = 0, False, False
    for number, indented, piece in _pieces(text):
        stamp, heading = _STAMP.match(piece), _HEADING.fullmatch(piece)
        continues = (indented or in_bulletin) and piece not in ("", "=")
        if lines and (not continues or stamp or heading or _START.match(piece)):
            yield first, " ".join(lines), corrected, received
            lines = []
        if stamp and (time := _time(stamp)):
            received, piece = time, piece[stamp.end() :]
        if heading:
            in_bulletin, corrected = True, (heading["amendment"] or "").startswith("CC")
        elif lines or not (piece == "=" or _FRAMING.fullmatch(piece)):
            first = first if lines else number
            lines.append(piece)
    if lines:
        yield first, " ".join(lines), corrected, received


def _pieces(text: str) -> Iterator[tuple[int, bool, str]]:
    """Each line's number, whether it is indented, and its text, with the `=` that ends a report apart."""
    for number, line in enumerate(text.split("\n"), 1):
        for piece in re.split("(=)", line.strip("\x01\x03\x1e")):
            if piece.strip() or not line:
                yield number, line[:1].isspace(), piece.strip()


def _time(stamp: re.Match[str]) -> datetime | None:
    year, month, day, hour, minute = map(int, stamp.groups())
    try:
        return datetime(year, month, day, hour, minute, tzinfo=UTC)
    except ValueError:
        return None
