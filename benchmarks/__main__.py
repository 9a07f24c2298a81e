import json
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context

import click

from streamer import threads

NAMES = ("ingest", "cycle", "replay", "grib", "tables", "serving", "scale", "commands")


def _measure(name: str) -> dict[str, float]:
    figures: dict[str, float] = import_module(f"benchmarks.{name}").measure()
    return figures


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--json", "as_json", is_flag=True, help="Print one object.")
def main(names: tuple[str, ...], as_json: bool) -> None:
    """Run some benchmarks, or all. A ratio named x_vs_y is the peer's time over ours."""
    threads.tame()
    figures = {}
    for name in names or NAMES:
        with ProcessPoolExecutor(1, get_context("fork")) as fresh:  # so that none inherits another's memory
            found = fresh.submit(_measure, name).result()
        for key, value in found.items():
            click.echo(f"{key:44} {value:,.3f}", err=as_json)
        figures |= found
    if as_json:
        click.echo(json.dumps(figures))


if __name__ == "__main__":
    main()
