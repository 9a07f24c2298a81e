"""One look for all figures, and their way into the page."""

import io
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart. Dashes and markers differ too.
BLUE, ORANGE, GREEN, PURPLE, RED, SKY = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"
INK, GREY, PALE = "#1c2733", "#5c6b7a", "#e3e8ed"
LOOKS: list[dict[str, Any]] = [
    {"color": BLUE, "linestyle": "-", "marker": "o"},
    {"color": ORANGE, "linestyle": "--", "marker": "s"},
    {"color": GREEN, "linestyle": ":", "marker": "^"},
    {"color": PURPLE, "linestyle": "-.", "marker": "D"},
    {"color": RED, "linestyle": (0, (6, 2, 1, 2, 1, 2)), "marker": "v"},
    {"color": SKY, "linestyle": (0, (2, 1)), "marker": "P"},
]
WIDTH = 11.0  # inches

_STYLE: dict[Any, Any] = {
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon", "text.parse_math"), False),
    **dict.fromkeys(("axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), GREY),
    "axes.axisbelow": True,
    "axes.formatter.limits": (-9, 9),
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "font.size": 9.5,
    "grid.color": PALE,
    "legend.handlelength": 2.8,
    "lines.linewidth": 1.7,
    "lines.markersize": 5,
    "svg.fonttype": "none",
    "svg.hashsalt": "hazecast",  # the same results give the same page
    "text.color": INK,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_P = ParamSpec("_P")


def drawn(draw: Callable[_P, Figure]) -> Callable[_P, Markup]:
    """Draws in the report's style, whatever the user's own is, and gives an `svg` element."""

    @wraps(draw)
    def as_svg(*args: _P.args, **kwargs: _P.kwargs) -> Markup:
        file = io.StringIO()
        with matplotlib.rc_context():
            matplotlib.rcdefaults()
            matplotlib.rcParams.update(_STYLE)
            draw(*args, **kwargs).savefig(file, format="svg", metadata=_NO_METADATA, transparent=True)
        svg = file.getvalue()
        svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])  # each figure would repeat these
        return Markup(re.sub(r"\n\s*", " ", svg))

    return as_svg


def panels(
    count: int, across: int, height: float, width: float = WIDTH, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """`height` is that of one row."""
    rows = -(-count // across)
    figure = Figure(figsize=(width, height * rows), layout="constrained")
    grid = figure.subplots(rows, across, squeeze=False, **sharing).ravel().tolist()
    for spare in grid[count:]:
        spare.remove()
    return figure, grid[:count]


def legend(figure: Figure) -> None:
    """One entry for each label in any panel."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=6)


def dated(axes: Axes) -> None:
    ticks = AutoDateLocator(minticks=2, maxticks=7)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(ticks)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(ticks, show_offset=False))  # type: ignore[no-untyped-call]
