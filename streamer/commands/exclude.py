from datetime import datetime

import click

from streamer.commands import _options
from streamer.commands._moments import Moment


@click.command("exclude")
@click.argument("station")
@click.argument("variable")
@click.option("--until", type=Moment(ahead=True), help="A time (UTC), or a span such as 90m, 6h or 2d.")
@click.option("--since", type=Moment(ahead=False), help="When it went bad: a time (UTC), or how long ago.")
@click.option("--note", default="", help="Why, for the next shift.")
@click.option("--lift", is_flag=True, help="Take the sensor's values again from now.")
def command(
    station: str, variable: str, until: datetime | None, since: datetime | None, note: str, lift: bool
) -> None:
    """Keep a bad sensor out of forecasts, weights and alerts.

    VARIABLE is a canonical name, such as visibility_m or pm25_ugm3. Values from --since on are erased from
    the daemon's state, and --lift does not bring them back.
    """
    from streamer.alerts.orders import Orders
    from streamer.times import stamp

    if lift == bool(until) or (lift and since):
        raise click.UsageError("give either --until, with or without --since, or --lift")
    with Orders(_options.settings()) as orders:
        if until:
            applied = orders.exclude(station, variable.lower(), since, until, note)
            click.echo(f"Excluded {variable} at {station} until {stamp(until)}")
            if not applied:
                click.echo(
                    "The daemon is busy or stopped, and will erase the past values when it can", err=True
                )
        else:
            orders.readmit(station, variable.lower())
            click.echo(f"Taking {variable} at {station} again")
