"""Responses: JSON, CSV and refusals."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np
import orjson
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from redis.exceptions import RedisError

from model_store.errors import HazecastError
from processors.arrays import Floats
from streamer.messages.types import Series
from streamer.worker.runtime import describe

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")  # noqa: RUF001 (some spreadsheets run these too)


class Problem(msgspec.Struct):
    """Why a request was refused."""

    error: str


class RefusalError(Exception):
    def __init__(self, status: int, cause: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(cause)
        self.status, self.headers = status, headers or {}


@web.middleware
async def explain_refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RefusalError as error:
        refusal = error
    except web.HTTPClientError as error:
        unrouted = error is request.match_info.http_exception
        cause = (
            "the API is read-only, and /api/openapi.json lists its routes" if unrouted else str(error.text)
        )
        allowed = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else {}
        refusal = RefusalError(error.status, cause, allowed)
    except RedisError as error:
        refusal = RefusalError(503, f"cannot use Redis: {describe(error)}")
    except HazecastError as error:
        refusal = RefusalError(503, str(error))
    response = as_json(Problem(str(refusal)))
    response.set_status(refusal.status)
    response.headers.update(refusal.headers)
    if refusal.status == 503:
        response.headers[hdrs.RETRY_AFTER] = "5"
        response.force_close()
    return response


def as_json(document: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(document), content_type="application/json")


def series(values: Floats, decimals: int) -> Series:
    """Short numbers, with None for what is missing."""
    rounded = np.ascontiguousarray(values, float).round(decimals)
    listed: Series = orjson.loads(orjson.dumps(rounded, option=orjson.OPT_SERIALIZE_NUMPY))
    return listed


def as_csv(name: str, columns: Mapping[str, Sequence[object]]) -> web.Response:
    text = io.StringIO()
    rows: Iterable[Iterable[object]] = [columns, *zip(*columns.values(), strict=True)]
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    headers = {hdrs.CONTENT_DISPOSITION: f'attachment; filename="{name}.csv"'}
    return web.Response(text=text.getvalue(), content_type="text/csv", headers=headers)


def _inert(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell
