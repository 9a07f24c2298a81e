from datetime import datetime

import click

from streamer.commands import _options
from streamer.commands._moments import Moment


@click.command("mute")
@click.option("--station", help="By default, every station.")
@click.option("--rule", help="By default, every rule.")
@click.option("--until", type=Moment(ahead=True), help="A time (UTC), or a span such as 90m, 6h or 2d.")
@click.option("--note", default="", help="Why, for the next shift.")
@click.option("--lift", is_flag=True, help="End the mute now.")
def command(station: str | None, rule: str | None, until: datetime | None, note: str, lift: bool) -> None:
    """Hold back the alerts of a station, a rule, or one rule at one station.

    An episode that is still running when the mute ends is announced then. Clears are never held back.
    """
    from streamer.alerts.orders import Orders
    from streamer.times import stamp

    if station is None and rule is None:
        raise click.UsageError("give --station, --rule or both")
    if lift == bool(until):
        raise click.UsageError("give either --until or --lift")
    what = f"{rule or 'every rule'} at {station or 'every station'}"
    with Orders(_options.settings()) as orders:
        if until:
            orders.mute(station, rule, until, note)
            click.echo(f"Muted {what} until {stamp(until)}")
        else:
            orders.unmute(station, rule)
            click.echo(f"Lifted the mute of {what}")
