"""The `steelyard` command. Each command imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from steelyard.cli import auditing, labels, loop, reading, reports, running, storing, suites, traces, viewing, workers

app = typer.Typer(
    help="Run AI agents on a suite, judge their answers, and say which version is better.",
    epilog="Exit status: 0 done, 1 a gate failed, 2 bad input or settings, 3 incomplete, 130 interrupted.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
COMMANDS: tuple[Callable[..., None], ...] = (
    *(running.demo, running.init, running.schema, running.run, running.rejudge),
    *(reading.compare, reading.runs, reading.show, reading.export),
    *(reports.reports, reports.diagnose, reports.citations, reports.verify, reports.score, reports.fact),
    *viewing.COMMANDS,
    *labels.COMMANDS,
    *auditing.COMMANDS,
    *loop.COMMANDS,
    *suites.COMMANDS,
    *traces.COMMANDS,
    *workers.COMMANDS,
    *storing.COMMANDS,
)
for command in COMMANDS:
    app.command()(command)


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
