"""The report's figures. Stations' names stay out of them, since the browser has the fonts for those."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from processors.targets import DustTarget, Target
from streamer.backtest.report import words
from streamer.backtest.report.canvas import (
    BLUE,
    GREY,
    INK,
    LOOKS,
    ORANGE,
    WIDTH,
    dated,
    drawn,
    legend,
    panels,
)
from streamer.backtest.report.episodes import Episode
from streamer.backtest.report.events import Performance, Reliability
from streamer.backtest.report.gains import Gains
from streamer.backtest.report.tables import best_reference
from streamer.backtest.scoring import Scores

_FEW_CASES = 100
_MOST_POINTS = 400
_OBSERVED: dict[str, Any] = {"linewidth": 1, "markersize": 2.5}
_FORECAST: dict[str, Any] = {"markersize": 4.5, "markerfacecolor": "white"}


def _look(system: str, **changes: Any) -> dict[str, Any]:
    """A system looks the same in every figure, and the model lies on top."""
    return LOOKS[list(words.SYSTEMS).index(system)] | {"zorder": 4 if system == "model" else 3} | changes


@drawn
def by_lead(scores: Scores, target: Target, measure: str) -> Figure:
    event = target.probability_name(target.event).removeprefix("p_")
    second = "qwk" if isinstance(target, DustTarget) else "mb"
    titles = [
        f"{words.label(measure)} ({target.unit}), lower is better",
        "QWK, higher is better" if second == "qwk" else f"Mean bias ({target.unit})",
        f"Brier score, {words.event(target, target.event)}",
    ]
    figure, grid = panels(len(titles), len(titles), 3.5)
    leads = [int(lead) for lead in scores["by_lead"]]
    for system in scores["overall"]:
        found = [each[system] for each in scores["by_lead"].values()]
        series = np.array([(each[measure], each[second], each[event]["brier"]) for each in found]).T
        look = _look(system, label=words.label(system), markersize=0 if len(leads) > 12 else 5)
        for axes, values in zip(grid, series, strict=True):
            axes.plot(leads, values, linewidth=2.4 if system == "model" else 1.7, **look)
    for axes, title in zip(grid, titles, strict=True):
        axes.set(title=title, xlabel="Lead (h)", xlim=(0, leads[-1] + 1))
        axes.xaxis.set_major_locator(MaxNLocator(9, integer=True, steps=[1, 1.2, 2, 3, 6]))
        axes.axhline(0, color=GREY, linewidth=0.8)
    legend(figure)
    return figure


@drawn
def intervals(gains: Gains) -> Figure:
    spans = list(next(iter(gains.values()))["persistence"])
    figure, grid = panels(len(gains), len(gains), 1.4 + 0.55 * len(spans), sharey=True)
    for axes, (score, references) in zip(grid, gains.items(), strict=True):
        for i, (reference, found) in enumerate(references.items()):
            value, low, high = np.transpose(list(found.values()))
            place = np.array([spans.index(span) for span in found]) + 0.18 * (i - (len(references) - 1) / 2)
            look = _look(reference, linestyle="none")
            axes.hlines(place, low, high, color=look["color"], linewidth=2)
            axes.plot(value, place, label=f"against {words.label(reference)}", **look)
        for stripe in range(0, len(spans), 2):
            axes.axhspan(stripe - 0.5, stripe + 0.5, color=GREY, alpha=0.06, linewidth=0)
        axes.axvline(0, color=INK, linewidth=1)
        axes.set_title("QWK, higher by" if score == "QWK" else f"{score}, % lower")
        axes.set_yticks(range(len(spans)), spans)
        axes.set_ylim(len(spans) - 0.5, -0.5)
        axes.grid(axis="y", visible=False)
    legend(figure)
    return figure


@drawn
def by_station(scores: Scores, measure: str) -> Figure:
    stations = scores["by_station"].values()
    model = [each["model"][measure] for each in stations]
    best = [best_reference(each, measure) for each in stations]
    figure, (axes,) = panels(1, 1, 3.6, width=3.7)
    top = 1.08 * max(*model, *best) or 1
    axes.fill([0, top, top], [0, 0, top], color=BLUE, alpha=0.06, linewidth=0)
    axes.axline((0, 0), slope=1, color=GREY, linewidth=1)
    axes.plot(best, model, "o", color=BLUE, alpha=0.75, markersize=6 if len(model) < 50 else 2.5)
    axes.text(0.97, 0.04, "the model is better", ha="right", color=BLUE, transform=axes.transAxes)
    name = f"{words.label(measure)} ({scores['unit']})"
    axes.set(xlim=(0, top), ylim=(0, top), xlabel=f"Best reference's {name}", ylabel=f"Model's {name}")
    return figure


@drawn
def reliability(by_event: Mapping[str, Reliability]) -> Figure:
    figure, grid = panels(len(by_event), 3 if len(by_event) == 3 else 4, 3.3, sharey=True)
    for axes, (event, (stated, happened, count)) in zip(grid, by_event.items(), strict=True):
        many = count >= _FEW_CASES
        axes.axline((0, 0), slope=1, color=GREY, linewidth=1)
        bins = np.minimum(stated // 0.1, 9) / 10 + 0.05
        axes.bar(bins, count / count.sum(), 0.09, color=GREY, alpha=0.18, label="share of forecasts")
        axes.plot(stated[many], happened[many], "o-", color=BLUE, label=f"{_FEW_CASES} cases or more")
        axes.plot(stated[~many], happened[~many], "o", color=BLUE, markerfacecolor="white", label="fewer")
        axes.set(
            title=event.capitalize(), xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="Forecast probability"
        )
    grid[0].set_ylabel("Observed frequency")
    legend(figure)
    return figure


@drawn
def performance(by_event: Mapping[str, Performance]) -> Figure:
    figure, grid = panels(len(by_event), 3 if len(by_event) == 3 else 4, 3.3, sharey=True)
    for axes, (event, (by_value, by_chance)) in zip(grid, by_event.items(), strict=True):
        for csi in (0.1, 0.3, 0.5, 0.7):
            success = np.geomspace(csi, 1, 24)
            axes.plot(success, 1 / (1 / csi + 1 - 1 / success), color=GREY, linewidth=0.7, alpha=0.5)
            axes.text(0.99, csi - 0.015, f"CSI {csi}", ha="right", va="top", color=GREY, fontsize=7.5)
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.7, alpha=0.5, linestyle="--")
        if by_chance:
            axes.plot(
                *np.transpose(list(by_chance.values())), ".-", color=BLUE, label="Model's probabilities"
            )
        for system, point in by_value.items():
            look = _look(system, linestyle="none", markeredgecolor="white", markersize=9)
            axes.plot(*point, label=words.label(system), clip_on=False, in_layout=False, **look)
        axes.set(title=event.capitalize(), xlim=(0, 1), ylim=(0, 1), xlabel="Success ratio (1 − FAR)")
        axes.grid(visible=False)
    grid[0].set_ylabel("Probability of detection")
    legend(figure)
    return figure


@drawn
def episode(found: Episode, target: Target, threshold: float) -> Figure:
    figure = Figure(figsize=(WIDTH / 2, 2.3))
    axes = figure.add_axes((0.13, 0.12, 0.83, 0.85))  # fixed margins spare a layout pass
    latest, times = found.latest, found.latest.index.to_numpy().astype("datetime64[h]")
    if "q10" in latest:
        axes.fill_between(times, latest["q10"], latest["q90"], color=BLUE, alpha=0.16, linewidth=0)
    axes.axhline(threshold, color=GREY, linewidth=1, linestyle=":")
    lines = (found.early["model"], ORANGE, "--"), (latest["model"], BLUE, "-"), (latest["observed"], INK, "-")
    for values, colour, dashes in lines:
        alone = (values.shift(1).isna() & values.shift(-1).isna()) | (colour == INK)
        (line,) = axes.plot(times, values, "o", color=colour, markevery=alone.tolist())
        line.set(linestyle=dashes, **_OBSERVED if colour == INK else _FORECAST)
    if isinstance(target, DustTarget):
        axes.set(ylim=(0.7, 5.3), yticks=range(1, 6))
    elif target.worse == "below":  # gives fog room
        top = axes.get_ylim()[1]
        axes.set_yscale("function", functions=(lambda y: np.sqrt(np.abs(y)), np.square))
        axes.set(yticks=[0, 1000, 5000, 10_000, 20_000, 50_000], ylim=(0, top))
    else:
        axes.set_ylim(bottom=0)
    axes.set(ylabel=target.unit, xlim=times[[0, -1]])
    midnights = times[latest.index % 24 == 0]
    axes.set_xticks(midnights, pd.DatetimeIndex(midnights).strftime("%d %b"))
    return figure


@drawn
def weights(table: pd.DataFrame) -> Figure:
    bands, members = table["band"].unique(), table["member"].unique()
    shown = {"weight": "Weight", "nmb": "NMB"} if len(members) > 1 else {"nmb": "NMB"}
    figure, grid = panels(len(shown) * len(bands), len(bands), 2.6, sharex=True, sharey="row")
    times = table["issue_time"].dt.tz_localize(None)
    days = -(-int(np.ptp(times.to_numpy()) / np.timedelta64(1, "D") + 1) // _MOST_POINTS)
    times = times.dt.floor(f"{days}D") if times.nunique() > _MOST_POINTS else times
    means = table.groupby(["band", "member", times])[list(shown)].mean()
    for i, (column, name) in enumerate(shown.items()):
        row = grid[i * len(bands) : (i + 1) * len(bands)]
        for axes, band in zip(row, bands, strict=True):
            for member, look in zip(members, cycle(LOOKS)):
                axes.plot(means[column].loc[band, member], label=member, markersize=0, **look)
            axes.set_title(f"{name}, {band}")
            axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:z.3g} %")
            dated(axes)
    legend(figure)
    return figure


@drawn
def pareto_front(front: list[dict[str, Any]]) -> Figure:
    table = pd.DataFrame(front)
    chosen = table["chosen"]
    figure, grid = panels(3, 3, 3.1)
    for axes, (x, y) in zip(grid, (("mae", "mse"), ("mae", "sd"), ("mse", "sd")), strict=True):
        axes.plot(table[x], table[y], "o", color=BLUE, alpha=0.6, label="Pareto solutions")
        axes.plot(table[x][chosen], table[y][chosen], "*", color=ORANGE, ms=15, mec=INK, label="chosen")
        axes.set(xlabel=words.label(x), ylabel=words.label(y))
        axes.locator_params(nbins=4)
    legend(figure)
    return figure
