"""The `hazecast` command. Each module here defines one `command`, and imports heavy libraries late."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import click

from model_store.errors import HazecastError
from streamer import threads


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in iter_modules(__path__) if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except (HazecastError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="hazecast")
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="HAZECAST_CONFIG",
    help="The settings file.  [default: ./hazecast.toml, if there is one]",
)
@click.pass_context
def main(context: click.Context, config: Path | None) -> None:
    """Forecast visibility, PM2.5 and dust at weather stations. Start with `hazecast demo`."""
    context.obj = config
    threads.tame()
