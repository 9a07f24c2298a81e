from itertools import islice

import click

from streamer.commands import _options
from streamer.log.interface import Topic


@click.command("tail")
@click.argument("topic", metavar="TOPIC", callback=lambda context, parameter, name: _topic(name))
@click.option("--from-start", is_flag=True, help="Begin with the oldest message kept, not the next new one.")
@click.option("--follow/--no-follow", default=True, help="Whether to wait for new messages.")
@click.option("-n", "--count", type=click.IntRange(1), help="Stop after this many messages.")
def command(topic: Topic, from_start: bool, follow: bool, count: int | None) -> None:
    """Print a topic's messages as JSON Lines.

    TOPIC is forecasts, alerts, rejected, observations, pollutants, nwp-runs or cycles.
    """
    from streamer.client import Client

    with Client(_options.settings()) as client:
        ends = client.ends(topic)
        deliveries = client.follow(
            topic, ends if follow and not from_start else None, None if follow else ends
        )
        for delivery in islice(deliveries, count):
            if delivery.missed:
                click.echo(f"{delivery.missed} messages were dropped before they could be read", err=True)
            click.echo(delivery.value)


def _topic(name: str) -> Topic:
    return Topic(click.Choice([topic.value for topic in Topic]).convert(name.rpartition(".")[2], None, None))
