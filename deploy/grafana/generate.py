"""The Grafana dashboards. `python deploy/grafana/generate.py` writes their JSON."""

from itertools import count
from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as models

FOLDER = Path(__file__).with_name("dashboards")
SOURCE = options.DataSourceRef("prometheus", "${source}")
OR_NONE = " or vector(0)"  # a counter has no series until it first counts
CHOSEN = 'target="$target"'
AT_BAND = f'{CHOSEN}, band="$band"'

Rows = dict[str, list[stat.Panel | timeseries.Panel]]


def figure(
    title: str,
    query: str,
    *,
    unit: str = "short",
    bad_from: float | None = None,
    bad_below: float | None = None,
) -> stat.Panel:
    """One number, red where it is bad."""
    steps = [models.Threshold(None, "red" if bad_below is not None else "text")]
    steps += [models.Threshold(at, c) for at, c in ((bad_below, "text"), (bad_from, "red")) if at is not None]
    return (
        stat.Panel()
        .title(title)
        .datasource(SOURCE)
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).instant())
        .unit(unit)
        .thresholds(dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps))
        .graph_mode(options.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .span(4)
        .height(4)
    )


def graph(title: str, unit: str, lines: dict[str, str], about: str = "") -> timeseries.Panel:
    """`lines` has a query for each legend."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(options.LegendDisplayMode.LIST)
    panel = timeseries.Panel().title(title).description(about).datasource(SOURCE).unit(unit)
    for letter, (name, query) in zip("ABCD", lines.items(), strict=False):
        panel.with_target(prometheus.Dataquery().ref_id(letter).expr(query).legend_format(name).range())
    tooltip = common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI)
    panel.legend(legend.placement(options.LegendPlacement.BOTTOM)).tooltip(tooltip)
    return panel.line_width(2).axis_soft_min(0).span(8).height(8)


def rate(counter: str, by: str) -> str:
    return f"sum by ({by}) (rate(hazecast_{counter}[$__rate_interval]))"


def hourly(counter: str, by: str) -> str:
    return f"sum by ({by}) (increase(hazecast_{counter}[1h]))"


def gauge(name: str, by: str, chosen: str = "") -> str:
    """Every worker gives the same value."""
    return f"max by ({by}) (hazecast_{name}{{{chosen}}})"


def skill(score: str, by: str, chosen: str) -> str:
    model, persistence = (
        gauge(f"score_{score}", by, f'{chosen}, system="{system}"') for system in ("model", "persistence")
    )
    return f"1 - {model} / ({persistence} > 0)"


def board(uid: str, title: str, span: str, rows: Rows) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("hazecast").type(models.DashboardLinkType.DASHBOARDS).tags(["hazecast"])
    made = dashboard.Dashboard(f"hazecast: {title}").uid(f"hazecast-{uid}").tags(["hazecast"]).link(others)
    made.timezone("utc").time(f"now-{span}", "now").refresh("30s").tooltip(
        models.DashboardCursorSync.CROSSHAIR
    )
    made.with_variable(dashboard.DatasourceVariable("source").label("Source").type("prometheus"))
    ids = count(1)
    for heading, panels in rows.items():
        made.with_row(dashboard.Row(heading).id(next(ids)))
        for panel in panels:
            made.with_panel(panel.id(next(ids)))
    return made


def operations() -> dashboard.Dashboard:
    staleness = "max(hazecast_{0}_age_seconds > bool hazecast_{0}_age_limit_seconds)"
    now: list[stat.Panel | timeseries.Panel] = [
        figure("Workers ready", "sum(hazecast_worker_ready)" + OR_NONE, bad_below=1),
        figure("Leaders", "sum(hazecast_leader)" + OR_NONE, bad_below=1, bad_from=2),
        figure("Stalled", "max(hazecast_worker_stalled)", unit="bool_yes_no", bad_from=1),
        figure("A forecast is stale", staleness.format("forecast"), unit="bool_yes_no", bad_from=1),
        figure("A feed is stale", staleness.format("feed"), unit="bool_yes_no", bad_from=1),
        figure("Stations", "max(hazecast_stations)", unit="locale"),
    ]
    seconds, cycles = (f"sum(increase(hazecast_cycle_seconds_{part}[6h]))" for part in ("sum", "count"))
    rows: Rows = {
        "Now": now,
        "Input": [
            graph("Messages", "cps", {"{{topic}}": rate("messages_total", "topic")}),
            graph(
                "Consumer lag",
                "short",
                {"{{topic}}": gauge("consumer_lag", "topic")},
                "Records yet to be applied.",
            ),
            graph(
                "Rejected an hour",
                "short",
                {"{{topic}} {{cause}}": hourly("rejected_total", "topic, cause") + OR_NONE},
            ),
            graph("Age of reports", "s", {"{{feed}}": gauge("feed_age_seconds", "feed", 'feed!~"nwp/.*"')}),
            graph(
                "Age of NWP runs",
                "s",
                {
                    "{{feed}}": gauge("feed_age_seconds", "feed", 'feed=~"nwp/.*"'),
                    "{{feed}} limit": gauge("feed_age_limit_seconds", "feed", 'feed=~"nwp/.*"'),
                },
            ),
            graph(
                "Values dropped an hour",
                "short",
                {
                    "{{variable}} {{cause}}": hourly("dropped_values_total", "variable, cause") + OR_NONE,
                },
                "By quality control.",
            ),
        ],
        "Forecasting": [
            graph("Age of forecasts", "s", {"{{target}}": gauge("forecast_age_seconds", "target")}),
            graph("Cycle time", "s", {"mean over 6 h": f"{seconds} / ({cycles} > 0)"}),
            graph("Forecasts an hour", "short", {"{{target}}": hourly("forecasts_total", "target")}),
        ],
        "Alerts": [
            graph("Active", "short", {"{{severity}}": gauge("active_alerts", "severity")}),
            graph(
                "Raised an hour",
                "short",
                {"{{event}} {{severity}}": hourly("alerts_total", "event, severity")},
            ),
            graph(
                "Deliveries",
                "short",
                {
                    "{{receiver}} {{outcome}}": hourly("deliveries_total", "receiver, outcome") + OR_NONE,
                    "{{receiver}} waiting": gauge("delivery_backlog", "receiver") + OR_NONE,
                },
                "Attempts an hour, and the backlog.",
            ),
        ],
        "Workers": [
            graph("Failures an hour", "short", {"{{duty}}": hourly("failures_total", "duty") + OR_NONE}),
            graph("HTTP requests", "reqps", {"{{status}}": rate("http_requests_total", "status")}),
            graph("Memory", "bytes", {"{{instance}}": 'process_resident_memory_bytes{job="hazecast"}'}),
        ],
    }
    return board("operations", "operations", "6h", rows)


def quality() -> dashboard.Dashboard:
    model, stations = f'{AT_BAND}, system="model"', gauge("forecast_stations", "target", CHOSEN)
    flagged = f"{gauge('flagged_stations', 'flag', CHOSEN)} / scalar({stations})"
    silent = gauge("flagged_stations", "target", f'{CHOSEN}, flag="no_report"')
    gain = "The share of persistence's error that the forecasts remove. Below 0, persistence is better."
    rows: Rows = {
        "$target at $band, over the last ten days": [
            figure("RMSE skill", skill("rmse", "band", AT_BAND), unit="percentunit", bad_below=0),
            figure("RMSE", gauge("score_rmse", "band", model)),
            figure("Bias", gauge("score_bias", "band", model)),
            figure("Cases", gauge("score_cases", "band", model), unit="locale"),
            figure("Stations", stations, unit="locale"),
            figure("Silent stations", f"{silent} / {stations}", unit="percentunit", bad_from=0.25),
            graph(
                "RMSE",
                "short",
                {"{{system}}": gauge("score_rmse", "system", AT_BAND)},
                "In the target's unit.",
            ),
            graph(
                "Bias",
                "short",
                {"{{system}}": gauge("score_bias", "system", AT_BAND)},
                "In the target's unit.",
            ),
            graph(
                "Brier score",
                "short",
                {"{{system}}": gauge("score_brier", "system", AT_BAND)},
                "Lower is better.",
            ),
        ],
        "Members at $band, as means over stations": [
            graph("Weight", "percentunit", {"{{member}}": gauge("member_weight", "member", AT_BAND)}),
            graph(
                "NMB",
                "percentunit",
                {"{{member}}": gauge("member_nmb", "member", AT_BAND)},
                "Normalised mean bias.",
            ),
            graph(
                "ME",
                "short",
                {"{{member}}": gauge("member_me", "member", AT_BAND)},
                "Mean error, after correction.",
            ),
        ],
        "All leads": [
            graph("RMSE skill", "percentunit", {"{{band}}": skill("rmse", "band", CHOSEN)}, gain),
            graph(
                "Degraded forecasts",
                "percentunit",
                {"{{flag}}": flagged},
                "The share of stations with each flag.",
            ),
            graph("Model version", "short", {"{{version}}": gauge("model_info", "version", CHOSEN)}),
        ],
    }
    made = board("quality", "forecast quality", "7d", rows)
    for name, series, usual in (
        ("target", "hazecast_forecast_stations", "visibility"),
        ("band", f"hazecast_member_weight{{{CHOSEN}}}", "7-24 h"),
    ):
        variable = dashboard.QueryVariable(name).label(name.title()).datasource(SOURCE)
        variable.query(f"label_values({series}, {name})").refresh(models.VariableRefresh.ON_DASHBOARD_LOAD)
        made.with_variable(variable.current(models.VariableOption(True, usual, usual)))
    return made


def files() -> dict[str, str]:
    encoder = JSONEncoder(sort_keys=True, indent=2)
    return {f"{make.__name__}.json": encoder.encode(make().build()) + "\n" for make in (operations, quality)}


if __name__ == "__main__":
    for name, content in files().items():
        (FOLDER / name).write_text(content)
