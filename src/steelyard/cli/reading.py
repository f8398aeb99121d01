"""The commands that read stored runs."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import steelyard
from steelyard.cli.options import RUN_HELP, RunName
from steelyard.cli.output import AsJson, emit, reported


def compare(
    baseline: Annotated[str, Argument(help=RUN_HELP)],
    candidate: Annotated[str, Argument(help="The run to set against it.")],
    out: Annotated[Path | None, Option(metavar="FILE.md", help="Also write the comparison as Markdown.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say whether the candidate is better than the baseline, and what changed."""
    from steelyard.present.terminal import show_comparison

    with reported(as_json):
        emit(steelyard.compare(baseline, candidate, out), as_json, show_comparison)


def runs(
    name: Annotated[str | None, Argument(help="List only this version's.")] = None,
    limit: Annotated[int, Option(metavar="N", min=1, help="List at most N.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List runs, the latest first."""
    from steelyard.present.terminal import show_runs

    with reported(as_json):
        emit(
            {"runs": steelyard.list_runs(name, limit)}, as_json, lambda screen, found: show_runs(screen, found["runs"])
        )


def show(
    run: RunName,
    case: Annotated[str | None, Argument(help="A case's id. Without it, the run's summary is shown.")] = None,
    full: Annotated[bool, Option("--full", help="Show long texts whole.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a run, or one case with its trace, the judge's prompt and its raw reply."""
    from steelyard.present.case_view import show_case
    from steelyard.present.terminal import show_run

    with reported(as_json):
        if case is None:
            emit(steelyard.summary(run), as_json, show_run)
        else:
            emit(steelyard.show(run, case), as_json, partial(show_case, full=full))


def export(
    run: RunName,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write: .jsonl, .csv or .xlsx.")],
    as_json: AsJson = False,
) -> None:
    """Write a row for each case of a run. The file reads back as a suite."""
    with reported(as_json):
        steelyard.export(run, out)
    emit({"out": out}, as_json, f"Wrote {out}.")
