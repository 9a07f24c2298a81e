import os

import click

from streamer.commands import _options


@click.command("run")
def command() -> None:
    """Run the daemon, until SIGTERM or Ctrl-C.

    With kafka.brokers and redis.url set, it is one worker of a cluster. Otherwise it runs embedded, with a
    Redis server of its own under the data folder.
    """
    from streamer.monitoring import logs
    from streamer.worker.hosting import host

    if config := click.get_current_context().find_root().obj:
        os.environ["HAZECAST_CONFIG"] = str(config)  # for scheduled retraining
    logs.configure()
    host(_options.settings())
