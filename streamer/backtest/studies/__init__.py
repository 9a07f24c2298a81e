"""The PGML paper's experiments, for any model. Each is a module with `run(trial)` and `summary(found)`."""

from pathlib import Path
from typing import Any

import msgspec
from rich.table import Table

from streamer.backtest.studies import ablation, attribution, perturbation
from streamer.backtest.studies.trial import Trial

_STUDIES = {"attribution": attribution, "ablation": ablation, "perturbation": perturbation}


def conduct(name: str, trial: Trial, version: str, folder: Path) -> tuple[dict[str, Any], Table]:
    """Runs a study, writes `<name>.json`, and returns its findings and what to show on the screen."""
    found = {"format": 1, "version": version} | _STUDIES[name].run(trial)
    (folder / f"{name}.json").write_bytes(msgspec.json.format(msgspec.json.encode(found)))
    title, rows = _STUDIES[name].summary(found)
    table = Table("", *next(iter(rows.values())), title=title, box=None)
    for label, row in rows.items():
        table.add_row(label, *row.values())
    return found, table
