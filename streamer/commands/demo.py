from pathlib import Path

import click

from streamer.commands import _options


@click.command("demo")
@click.argument("archive", type=_options.FOLDER, required=False)
@click.option("--exit", "leave", is_flag=True, help="Stop after the replay.")
@_options.model
@click.option(
    "--in-place",
    is_flag=True,
    help="Use the settings' own services, folders and receivers, as a new cluster's trial does.",
)
def command(archive: Path | None, leave: bool, model: str, in_place: bool) -> None:
    """Train, then stream ten days through the real daemon.

    With no archive, the data are simulated. All is kept in a temporary folder, removed at the end.
    """
    import logging
    from functools import partial
    from tempfile import TemporaryDirectory

    from streamer.demo import Demo, demo_settings
    from streamer.monitoring import logs
    from streamer.worker.hosting import host

    logs.configure(logging.WARNING)
    with TemporaryDirectory(prefix="hazecast-") as folder:
        settings = demo_settings(_options.settings(), None if in_place else Path(folder))
        demo = Demo.prepare(settings, archive, model)
        host(settings, partial(demo.run, stay=not leave))
