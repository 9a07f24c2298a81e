"""Where a live feed stopped: a time for each thing that it follows."""

from datetime import datetime
from typing import Literal

import msgspec

from model_store.errors import HazecastError


class _Cursor(msgspec.Struct):
    version: Literal[1]
    marks: dict[str, datetime]


def encode(marks: dict[str, datetime]) -> str:
    return msgspec.json.encode(_Cursor(1, marks)).decode()


def decode(cursor: str | None) -> dict[str, datetime]:
    try:
        return msgspec.json.decode(cursor, type=_Cursor).marks if cursor else {}
    except msgspec.DecodeError as error:
        raise HazecastError(f"a feed's stored position is not one that this version reads: {error}") from None
