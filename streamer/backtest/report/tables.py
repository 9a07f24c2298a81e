"""The report's tables, as plain text. The template escapes it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from processors.stations import Network
from processors.targets import Target
from streamer.backtest.report import words
from streamer.backtest.report.gains import ALL, Gains
from streamer.backtest.scoring import Scores

_OF_VALUES = ("n", "mb", "mae", "mre", "rmse", "cc", "ia")
_OF_GRADES = ("n", "qwk", "mae", "kappa", "accuracy", "balanced_accuracy", "f1_macro", "f1_weighted")
_OF_EVENTS = ("fb", "pc", "po", "pod", "far", "csi", "ets", "brier")
_STAMPS = ("format", "version")

Labels = tuple[str, ...]


class Table(NamedTuple):
    caption: str
    head: list[str]
    rows: list[tuple[Labels, list[str]]]  # each row's headings, then its cells


def _table(caption: str, rows: Sequence[tuple[Labels, Mapping[str, Any]]], keys: Sequence[str]) -> Table:
    cells = [(labels, [words.cell(row.get(key)) for key in keys]) for labels, row in rows]
    return Table(caption, [words.label(key) for key in keys], cells)


def by_span(scores: Scores, target: Target) -> dict[str, list[Table]]:
    """The papers' scores, over all leads and then for each span of them."""
    parts = scores["by_window" if "by_window" in scores else "by_band"]
    spans = {ALL: scores["overall"], **(parts if len(parts) > 1 else {})}
    return {span: list(_of_span(systems, target)) for span, systems in spans.items()}


def _of_span(systems: Scores, target: Target) -> Iterator[Table]:
    model = systems["model"]
    rows = [((words.label(system),), found) for system, found in systems.items()]
    yield _table("All hours", rows, (*_OF_GRADES, "precision_macro") if "qwk" in model else _OF_VALUES)
    events = [
        ((words.event(target, each), *labels), found[target.probability_name(each).removeprefix("p_")])
        for each in target.thresholds
        for labels, found in rows
    ]
    yield _table("Warnings of each event", events, _OF_EVENTS)
    yield _table("Only the hours when the event was observed", events, _OF_VALUES[:-1])
    if "confusion" in model:
        grades = range(1, len(model["confusion"]) + 1)
        counts = [((f"Observed {i}",), [*map(words.cell, model["confusion"][i - 1])]) for i in grades]
        yield Table("The model's grades", [f"Forecast {i}" for i in grades], list(counts))


def by_station(scores: Scores, network: Network, measure: str) -> Table:
    """The station where the model does worst against its best reference comes first."""
    ranked = []
    for name, systems in scores["by_station"].items():
        errors = {system: found[measure] for system, found in systems.items()}
        gain = 100 * (1 - errors["model"] / best) if (best := best_reference(systems, measure)) else np.nan
        row = {"Gain": words.percent(gain), **errors, "n": systems["model"]["n"]}
        place = words.station(network.stations[network.index[name]])
        ranked.append((np.nan_to_num(gain, nan=np.inf), place, row))
    rows = [((place,), row) for _, place, row in sorted(ranked, key=lambda each: each[0])]
    return _table(f"{words.label(measure)} ({scores['unit']}), the lowest gain first", rows, list(rows[0][1]))


def best_reference(systems: Scores, measure: str) -> float:
    """The lowest error among the references that cover the same rows as the model."""
    cases = systems["model"]["n"]
    return float(
        min(each[measure] for name, each in systems.items() if name != "model" and each["n"] == cases)
    )


def of_gains(gains: Gains) -> Table:
    rows = [
        (
            (f"{score}, higher by" if score == "QWK" else f"{score}, % lower", words.label(reference)),
            {span: each._asdict() for span, each in spans.items()},
        )
        for score, references in gains.items()
        for reference, spans in references.items()
    ]
    return _table("The model's gain, and its 95 % interval", rows, list(rows[0][1]))


def of_nested(results: Any) -> list[Table]:
    """Any nested results: keys become row headings, and rows with the same columns share a table."""
    alike: dict[tuple[int, Labels], list[tuple[Labels, Mapping[str, Any]]]] = {}
    for labels, row in _records(results, ()):
        alike.setdefault((len(labels), tuple(row)), []).append((labels, row))
    return [_table("", rows, keys) for (_, keys), rows in alike.items()]


def _records(results: Any, labels: Labels) -> Iterator[tuple[Labels, Mapping[str, Any]]]:
    if not isinstance(results, Mapping):
        for each in results:
            (_, first), *rest = each.items()
            yield from _records(dict(rest), (*labels, words.cell(first)))  # a record's first field names it
        return
    entries = {
        str(key): each._asdict() if hasattr(each, "_asdict") else each for key, each in results.items()
    }
    if cells := {key: each for key, each in entries.items() if not _is_nested(each) and key not in _STAMPS}:
        yield labels, cells
    for key, each in entries.items():
        if _is_nested(each):
            yield from _records(each, (*labels, words.label(key)))


def _is_nested(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(each, Mapping) for each in value)
    return isinstance(value, Mapping) and not words.is_interval(value)
