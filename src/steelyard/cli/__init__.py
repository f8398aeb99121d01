"""The `steelyard` command. Each command imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from steelyard.cli import (
    auditing,
    fixing,
    labels,
    reading,
    reports,
    running,
    starting,
    storing,
    suites,
    traces,
    viewing,
    workers,
)
from steelyard.cli.assembly import Sections, as_command

app = typer.Typer(
    cls=Sections,
    help="Run AI agents on a suite, judge their answers, and say which version is better.",
    epilog="Exit status: 0 done, 1 a gate failed, 2 bad input or settings, 3 incomplete, 130 interrupted.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
SECTIONS: dict[str, Sequence[Callable[..., None]]] = {
    "Start": starting.COMMANDS,
    "Run and compare": (*running.COMMANDS, *reading.COMMANDS, *viewing.COMMANDS),
    "Fix failures": fixing.COMMANDS,
    "Research reports": reports.COMMANDS,
    "Check the judge": (*labels.COMMANDS, *auditing.COMMANDS),
    "Look after a suite": (*suites.COMMANDS, *traces.COMMANDS),
    "Many machines": (*workers.COMMANDS, *storing.COMMANDS),
}
for section, commands in SECTIONS.items():
    for command in commands:
        app.command(rich_help_panel=section)(as_command(command))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"steelyard {version('steelyard')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A legacy console shows what it can, and an escape for the rest.
            stream.reconfigure(errors="backslashreplace")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    # Imports and rows make many objects and few cycles, so collecting as often as Python would is wasted.
    gc.set_threshold(50_000, 10, 20)
    atexit.register(gc.freeze)
    app(prog_name="steelyard")
