from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from model_store.errors import HazecastError
from streamer.commands import _options

if TYPE_CHECKING:
    from streamer.monitoring.status import Status
    from streamer.settings.http import HttpSettings

_PATIENCE_S = 20  # longer than a worker waits for Redis, so that it can say so


@click.command("status")
@click.option("--url", help="The worker to ask.  [default: the one at http.host and http.port]")
@click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")
def command(url: str | None, as_json: bool) -> None:
    """Say whether all is well. The exit status is 1 if not."""
    import msgspec

    status = _ask(_options.settings().http, url)
    click.echo(msgspec.json.encode(status) if as_json else "\n".join(_screen(status)))
    raise SystemExit(bool(status.problems))


def _ask(http: "HttpSettings", url: str | None) -> "Status":
    import httpx
    import msgspec

    from streamer.monitoring.status import Status

    try:
        address = httpx.URL(f"{(url or http.url).rstrip('/')}/api/status")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https"):
        raise HazecastError("--url must look like http://HOST:PORT")
    shown = address.netloc.decode()  # without any password
    headers = {"Authorization": f"Bearer {http.token.get_secret_value()}"} if http.token else {}
    try:
        answer = httpx.get(address, headers=headers, timeout=_PATIENCE_S, trust_env=False)
        if answer.is_success:
            return msgspec.json.decode(answer.content, type=Status)
        cause = msgspec.json.decode(answer.content, type=dict[str, str]).get("error", answer.reason_phrase)
    except httpx.TransportError as error:
        raise HazecastError(f"no daemon answers at {shown} ({error}); `hazecast run` starts one") from None
    except msgspec.DecodeError:
        raise HazecastError(f"what answers at {shown} is not hazecast; check http.port") from None
    raise HazecastError(f"the daemon at {shown} says: {cause}")


def _screen(status: "Status") -> Iterator[str]:
    from streamer.monitoring.status import duration

    if status.problems:
        yield click.style("NOT WELL", fg="red", bold=True)
        yield from (f"  - {problem}" for problem in status.problems)
    else:
        yield click.style("All is well", fg="green", bold=True)
    yield f"\n{status.time:%Y-%m-%d %H:%M} UTC, {status.stations:,} stations, {status.cycles:,} cycles"
    yield f"Active alerts: {_counts(status.alerts)}"
    yield f"Input waiting: {_counts(status.waiting)}"
    stale = click.style("STALE", fg="red")
    if status.targets:
        yield f"\n{'Forecast':16} {'issued (UTC)':16} {'age':>8}  {'stations':>8}  model"
    for target in status.targets:
        issued = f"{target.issue_time:%Y-%m-%d %H:%M} {duration(target.age_s):>8}"
        line = f"{target.name:16} {issued}  {target.stations:8,}  {target.version}  {stale * target.stale}"
        yield line.rstrip()
        if any(target.flags.values()):
            yield f"  flags: {_counts(target.flags)}"
    if status.feeds:
        yield f"\n{'Feed':16} {'newest (UTC)':16} {'age':>8}  {'limit':>8}"
    for feed in status.feeds:
        newest = f"{feed.newest:%Y-%m-%d %H:%M} {duration(feed.age_s or 0):>8}" if feed.newest else "never"
        limit = duration(feed.limit_s) if feed.limit_s else "unused"
        yield f"{feed.name:16} {newest:25}  {limit:>8}  {stale * feed.stale}".rstrip()


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"
