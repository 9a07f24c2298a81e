"""The default model's skill on real archives: the figures of docs/skill.md."""

import json
import runpy
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from benchmarks.commands import cost
from model_store.store import ModelStore
from processors.outages import feed_of
from streamer.backtest.replay import issues_after
from streamer.settings import Settings
from streamer.training import Trainer
from tests import drills

CASES = ("atlantic", "korea", "santiago", "beijing-haze", "beijing-pm25")
_FEWEST_IN_A_BIN = 500
_BLOCK, _RESAMPLES = "3D", 2000


@click.command()
@click.argument("yardstick", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("names", nargs=-1)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="backtest")
def main(yardstick: Path, names: tuple[str, ...], out: Path) -> None:
    """Backtest each case, and score it with YARDSTICK, the script that lies beside the folder `archives`."""
    script = runpy.run_path(str(yardstick))
    against_plain = []
    for name in names or CASES:
        case, folder = script["CASES"][name], out / name
        archive = yardstick.parent / "archives" / case.archive
        seconds, megabytes = _backtest(archive, case, folder)
        began = time.perf_counter()
        scoring = [sys.executable, yardstick, name, folder / "forecasts.parquet", "--json"]
        report = json.loads(subprocess.check_output(scoring))
        click.echo(
            f"\n{name}: {report['covered']:.2%} of {report['cases']} cases; {seconds:.0f} s and "
            f"{megabytes / 1000:.1f} GB, against {time.perf_counter() - began:.0f} s for the yardstick"
        )
        table = pd.concat({band: pd.DataFrame(each).T for band, each in report["bands"].items()})
        for score in ("rmse", "brier"):
            by_system = table[score].unstack(sort=False)
            best = by_system.drop(columns="forecasts").min(axis=1)
            click.echo(by_system.assign(over_best=by_system["forecasts"] / best).round(4).to_string())
        against_plain.append(table.loc["all", "forecasts"] / table.loc["all", "plain"])
        made = pd.read_parquet(folder / "forecasts.parquet").dropna(subset="observed")
        small = _intervals(script, archive, case, made) if report["cases"] < 10_000 else ()
        for line in (*small, *_calibration(made), *_drills(archive, case, folder)):
            click.echo(line)
    mean = np.exp(np.log(pd.DataFrame(against_plain)[["rmse", "brier"]]).mean())
    click.echo(f"\nOver plain, as a geometric mean: RMSE {mean['rmse']:.3f}, Brier {mean['brier']:.3f}")


def _backtest(archive: Path, case: Any, folder: Path) -> tuple[float, float]:
    options = f"--target {case.target} --split {case.split} --horizon {case.horizon} --issue-hours".split()
    return cost("backtest", archive, "--out", folder, *options, ",".join(map(str, case.issue_hours)))


def _calibration(made: pd.DataFrame) -> Iterator[str]:
    for name in made.filter(regex="^p_"):
        _, side, threshold = name.split("_")
        happened = (np.less if side == "below" else np.greater)(made["observed"], float(threshold))
        bins = (made[name] - happened).groupby((made[name] * 10).clip(upper=9) // 1).agg(["mean", "size"])
        gaps = bins.loc[bins["size"] >= _FEWEST_IN_A_BIN, "mean"]
        yield f"{name} less its frequency, by tenth: " + " ".join(f"{gap:+.3f}" for gap in gaps)
    yield f"between q10 and q90: {made['observed'].between(made['q10'], made['q90']).mean():.1%}"


def _intervals(script: dict[str, Any], archive: Path, case: Any, made: pd.DataFrame) -> Iterator[str]:
    """95 % block-bootstrap intervals on our mean squared error and Brier score, less each reference's."""
    rows, split = script["examples"](archive, case), pd.Timestamp(case.split, tz="UTC")
    test = rows[rows["issue_time"] >= split]
    ours = test[script["KEY"]].merge(made, how="left").set_index(test.index)
    wanted = test["observed"], script["happened"](case, test["observed"])
    given = ours["value"], ours[script["probability_column"](case)]
    random = np.random.default_rng(0)
    for name, theirs in script["references"](case, rows[rows["valid_time"] < split], test).items():
        for score, truth, own, other in zip(("mse", "brier"), wanted, given, theirs, strict=True):
            excess = (own - truth) ** 2 - (other - truth) ** 2
            for first, last in script["BANDS"]:
                inside = excess[test["lead_h"].between(first, last)]
                blocks = inside.groupby(test["issue_time"].dt.floor(_BLOCK)).agg(["sum", "size"]).to_numpy()
                total, count = random.choice(blocks, (_RESAMPLES, len(blocks))).sum(axis=1).T
                low, high = np.percentile(total / count, [2.5, 97.5])
                yield f"{score} less {name}'s, {first}-{last} h: {low:.3g} to {high:.3g}"


def _drills(archive: Path, case: Any, folder: Path) -> Iterator[str]:
    store = ModelStore(folder / "models")
    version = store.load(case.target, store.serving(case.target) or "")
    split = int(np.datetime64(case.split, "h").astype(int))
    task = Trainer.reading(archive, Settings()).task(case.target, case.horizon, split, case.issue_hours)
    issues = issues_after(task)
    onset = int(issues[len(issues) // 2])
    around = issues[(issues >= onset - 240) & (issues < onset + 30 * 24)]
    for member in version.learner.members:
        for factor in (0.7, 1.3):
            removed = drills.recovery(task, version, around, onset, member, factor)
            yield f"{member} × {factor}: {removed.shift:.0%} of the shift, {removed.error:.0%} of the error"
    sample = issues[:: len(issues) // 300 | 1]
    silences = [("pollutants", 6), ("pollutants", 24)] if case.target == "pm25" else [("pollutants", 241)]
    for feed, hours in (*silences, ("nwp", 241)):
        if any(feed_of(name) == feed for name in version.manifest.inputs):
            ratio = drills.outage(task, version, sample, feed, hours)[1]
            yield f"without {feed} for {hours} h: RMSE {ratio:.3f} of persistence's"


if __name__ == "__main__":
    main()
