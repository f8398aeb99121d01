"""The commands that read stored runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import steelyard
from steelyard.cli.output import AsJson, print_json, reported

_RUN_HELP = "A run's id, or a version's name for its latest run on a whole suite."
RunName = Annotated[str, Argument(metavar="RUN", help=_RUN_HELP)]


def compare(
    baseline: Annotated[str, Argument(help=_RUN_HELP)],
    candidate: Annotated[str, Argument(help="The run to set against it.")],
    out: Annotated[Path | None, Option(metavar="FILE.md", help="Also write the comparison as Markdown.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say whether the candidate is better than the baseline, and what changed."""
    from steelyard.present.screen import Screen
    from steelyard.present.terminal import show_comparison

    with reported(as_json):
        comparison = steelyard.compare(baseline, candidate, out)
        if as_json:
            print_json(comparison)
        else:
            show_comparison(Screen(), comparison)


def runs(
    name: Annotated[str | None, Argument(help="List only this version's.")] = None,
    limit: Annotated[int, Option(metavar="N", min=1, help="List at most N.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List runs, the latest first."""
    from steelyard.present.screen import Screen
    from steelyard.present.terminal import show_runs

    with reported(as_json):
        found = steelyard.list_runs(name, limit)
        if as_json:
            print_json({"runs": found})
        else:
            show_runs(Screen(), found)


def show(
    run: RunName,
    case: Annotated[str | None, Argument(help="A case's id. Without it, the run's summary is shown.")] = None,
    full: Annotated[bool, Option("--full", help="Show long texts whole.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a run, or one case with its trace, the judge's prompt and its raw reply."""
    from steelyard.present.case_view import show_case
    from steelyard.present.screen import Screen
    from steelyard.present.terminal import show_evaluation

    with reported(as_json):
        found = steelyard.summary(run) if case is None else steelyard.show(run, case)
        if as_json:
            print_json(found)
        elif isinstance(found, steelyard.RunSummary):
            show_evaluation(Screen(), steelyard.Evaluation(runs=[found], comparisons=[]))
        else:
            show_case(Screen(), found, full=full)


def export(
    run: RunName,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write: .jsonl, .csv or .xlsx.")],
    as_json: AsJson = False,
) -> None:
    """Write a row for each case of a run. The file reads back as a suite."""
    with reported(as_json):
        steelyard.export(run, out)
    if as_json:
        print_json({"out": out})
    else:
        print(f"Wrote {out}.")
