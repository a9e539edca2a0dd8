"""The command group, and how errors reach the user."""

import shutil
import signal
import sys
from pathlib import Path

import click

from hoc_pipeline.cli import building, exchange, predicting, previewing, scoring
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.packages import why_unavailable

_DISK_FULL_BYTES = 4 << 20


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except HocError as error:
            raise click.ClickException(str(error)) from None
        except ImportError as error:
            raise click.ClickException(why_unavailable(error)) from None
        except KeyboardInterrupt:
            click.echo("\nStopped. Finished work is kept, and the same command carries on from there.", err=True)
            sys.exit(128 + signal.SIGINT)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            # Dagster, Dask and SQLite each have their own way of saying this.
            if ctx.obj is not None and shutil.disk_usage(ctx.obj).free < _DISK_FULL_BYTES:
                raise click.ClickException(
                    f"{ctx.obj}: the disk is full. Free some space and run this again."
                ) from None
            if isinstance(error, OSError) and error.filename:
                raise click.ClickException(f"{error.filename}: {error.strerror}.") from None
            raise


@click.group("hoc", cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "-C",
    "folder",
    metavar="DIR",
    default=".",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The workspace. By default, the current folder.",
)
@click.version_option(package_name="hoc")
@click.pass_context
def main(context: click.Context, folder: Path) -> None:
    """Labelled RGB-D images of hand-held containers, and a 6D pose and size model trained on them."""
    context.obj = folder


for command in (*building.COMMANDS, previewing.preview, *exchange.COMMANDS, predicting.predict, scoring.score):
    main.add_command(command)
