import click

from streamer.commands import _options


@click.command("alerts")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(as_json: bool) -> None:
    """List the running alerts, worst first, and the mutes and exclusions in force."""
    import msgspec

    from streamer.alerts.orders import Orders
    from streamer.times import stamp

    with Orders(_options.settings()) as orders:
        alerts, controls = orders.alerts(), orders.controls()
    if as_json:
        click.echo(msgspec.json.encode({"alerts": alerts, **msgspec.structs.asdict(controls)}))
        return
    for alert in alerts:
        muted = " (muted)" * controls.is_muted(alert.station, alert.rule)
        click.echo(f"{alert.severity:<9}{alert.rule} {alert.station}: {alert.headline}{muted}")
    if not alerts:
        click.echo("No alert is running")
    for mute in controls.mutes:
        what = f"{mute.rule or 'every rule'} at {mute.station or 'every station'}"
        click.echo(f"{'muted':<9}{what} until {stamp(mute.until)}  {mute.note}".rstrip())
    for each in controls.exclusions:
        span = f"from {stamp(each.since)} until {stamp(each.until)}"
        click.echo(f"{'excluded':<9}{each.variable} at {each.station} {span}  {each.note}".rstrip())
