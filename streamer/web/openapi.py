"""The OpenAPI description, made from the endpoints' own types and docstrings."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from streamer.alerts import cap
from streamer.web.answers import Problem
from streamer.web.api import Endpoint
from streamer.web.guards import HEALTH_CHECKS, STREAM

Json = dict[str, Any]
_TEXT = {"schema": {"type": "string"}}
_REFERENCE = "#/components/schemas/{name}"
_RESUMING = "Resume after this event; 0-0 begins at the oldest that is kept"


def describe(endpoints: Sequence[Endpoint], *, needs_token: bool) -> Json:
    types = [*(endpoint.answer for endpoint in endpoints), Problem]
    schemas, components = msgspec.json.schema_components(types, ref_template=_REFERENCE)
    operations = {
        each.path: _of_endpoint(each, schema) for each, schema in zip(endpoints, schemas, strict=False)
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "hazecast",
            "version": version("hazecast"),
            "description": "Read-only. Times are UTC.",
        },
        "paths": {path: {"get": operation} for path, operation in (operations | _others()).items()},
        "security": [{"bearer": []}, {"basic": []}] if needs_token else [],
        "components": {
            "schemas": components,
            "securitySchemes": {name: {"type": "http", "scheme": name} for name in ("bearer", "basic")},
        },
    }


def _operation(summary: str, content: Json, parameters: Sequence[Json] = ()) -> Json:
    problem = {"application/json": {"schema": {"$ref": _REFERENCE.format(name=Problem.__name__)}}}
    return {
        "summary": summary,
        "parameters": parameters,
        "responses": {
            "200": {"description": "The answer", "content": content},
            "default": {"description": "A refusal", "content": problem},
        },
    }


def _of_endpoint(endpoint: Endpoint, answer: Json) -> Json:
    question = msgspec.json.schema(endpoint.question)["$defs"][endpoint.question.__name__]
    parameters = [
        {"name": name, "in": "query", "required": name in question["required"], "schema": schema}
        for name, schema in question["properties"].items()
    ]
    content: Json = {"application/json": {"schema": answer}}
    if "format" in question["properties"]:
        content["text/csv"] = _TEXT
    return _operation(endpoint.work.__doc__ or "", content, parameters)


def _others() -> dict[str, Json]:
    verdicts = {
        code: {"description": meaning, "content": {"text/plain": _TEXT}}
        for code, meaning in (("200", "Yes"), ("503", "No, with a cause on each line"))
    }
    questions = ("Whether this worker is making progress.", "Whether this worker can use its services.")
    return {
        STREAM: _operation(
            "Server-sent events: `alert` (an Alert), `heartbeat`, and `gap` where alerts were missed.",
            {"text/event-stream": _TEXT},
            [
                {"name": name, "in": place, "description": _RESUMING, **_TEXT}
                for name, place in (("Last-Event-ID", "header"), ("last_event_id", "query"))
            ],
        ),
        "/api/alerts/{id}/cap": _operation(
            "An alert that has been sent, in CAP 1.2.",
            {cap.MEDIA_TYPE: _TEXT},
            [{"name": "id", "in": "path", "required": True, **_TEXT}],
        ),
        "/api/openapi.json": _operation(
            "This description.", {"application/json": {"schema": {"type": "object"}}}
        ),
        "/metrics": _operation("Metrics for Prometheus.", {"text/plain": _TEXT}),
        **{
            path: {"summary": summary, "security": [], "responses": verdicts}
            for path, summary in zip(HEALTH_CHECKS, questions, strict=True)
        },
    }
