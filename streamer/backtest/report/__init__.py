"""A backtest as one self-contained page."""

from typing import Any

import jinja2
import numpy as np

from processors import attribution
from processors.feature_words import describe
from processors.targets import DustTarget
from streamer.backtest.replay import Backtest
from streamer.backtest.report import episodes, events, figures, gains, tables, words
from streamer.backtest.rows import Rows
from streamer.backtest.scoring import Scores

_FURTHER = {"alerts": "Alert rules", "ablation": "Ablation", "perturbation": "Perturbation"}
_EXPLAINED_ROWS, _TOP_FEATURES = 150, 15  # TreeSHAP takes milliseconds a row


def render(result: Backtest, scores: Scores) -> str:
    task, details = result.task, scores.get("details", {})
    further = {title: scores[key] for key, title in _FURTHER.items() if scores.get(key)}
    if "dust_events" in scores:
        further["Observed dust events"] = {"Hours": scores["dust_events"]["overall"]}
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "number": words.number,
        "percent": words.percent,
        "label": words.label,
        "describe": describe,
    }
    return pages.get_template("report.html").render(
        title=words.TARGETS[task.target.name],
        scores=scores,
        manifest=result.version.manifest,
        issued=result.forecasts["issue_time"].agg(["min", "max"]).dt.strftime("%Y-%m-%d").tolist(),
        simulated=any("simulated" in words.station(each).lower() for each in task.network.stations),
        skill=_skill(result, scores) if result.verified.any() else None,
        weights=figures.weights(result.weights),
        members=result.version.learner.members,
        importance=_importance(result),
        chosen_features=details.get("chosen_features"),
        pareto_front=figures.pareto_front(front) if (front := details.get("pareto_front")) else None,
        further={title: tables.of_nested(results) for title, results in further.items()},
    )


def _skill(result: Backtest, scores: Scores) -> dict[str, Any]:
    rows, target, network = Rows.of(result), result.task.target, result.task.network
    systems, measure = list(scores["overall"]), "mae" if isinstance(target, DustTarget) else "rmse"
    gained = gains.gains(rows, [system for system in systems if system != "model"])
    thresholds = {words.event(target, each): each for each in rows.thresholds}
    reliability = {
        event: events.reliability(chance, rows.happened(each))
        for event, each in thresholds.items()
        if (chance := rows.chance("model", each)) is not None
    }

    def shown(found: list[episodes.Episode]) -> list[dict[str, Any]]:
        return [
            {
                "station": words.station(network.stations[each.station]),
                "day": np.datetime64(each.hour, "h").astype("datetime64[D]"),
                "figure": figures.episode(each, target, rows.event),
            }
            for each in found
        ]

    return {
        "measure": measure,
        "event": words.event(target, rows.event),
        "verdicts": {name: spans[gains.ALL] for name, spans in gained[words.label(measure)].items()},
        "block_days": gains.block_days(rows),
        "gains": figures.intervals(gained),
        "gains_table": tables.of_gains(gained),
        "by_lead": figures.by_lead(scores, target, measure),
        "by_station": figures.by_station(scores, measure),
        "station_table": tables.by_station(scores, network, measure),
        "reliability": figures.reliability(reliability) if reliability else None,
        "performance": figures.performance(
            {event: events.performance(rows, systems, each) for event, each in thresholds.items()}
        ),
        "episodes": {heading: shown(found) for heading, found in episodes.episodes(rows).items()},
        "has_range": "q10" in rows.columns,
        "early_h": episodes.EARLY_H if rows.lead.max() >= episodes.EARLY_H else None,
        "tables": tables.by_span(scores, target),
    }


def _importance(result: Backtest) -> dict[str, Any] | None:
    size = result.sample.shape[0]
    sample = result.sample.where(np.arange(0, size, size // _EXPLAINED_ROWS + 1))
    explanation = attribution.explain(result.version.learner, sample)
    if explanation is None:
        return None
    features = list(explanation.feature_shares().items())[:_TOP_FEATURES]
    return {
        "rows": sample.shape[0],
        "features": [(describe(name), name, share) for name, share in features],
        "groups": [(group, group, share) for group, share in explanation.group_shares().items()],
    }
