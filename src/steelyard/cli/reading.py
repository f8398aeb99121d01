"""The commands that read stored runs."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import steelyard
from steelyard.cli.options import RUN_HELP, BaseUrl, KeyVariable, Model, RubricName, RunName
from steelyard.cli.output import INCOMPLETE, AsJson, emit, reported, watched
from steelyard.errors import InputError
from steelyard.text.phrases import Language

Document = Annotated[Path | None, Option(metavar="FILE", help="Also write it as a document: .md, .pdf or .html.")]
Lang = Annotated[Language | None, Option(help="The document's language. By default, that of its content.")]


def wrote(out: Path | None) -> None:
    from steelyard.present.screen import Screen

    if out:
        Screen(stderr=True).line(f"Wrote {out}.")


def compare(
    baseline: Annotated[str, Argument(help=RUN_HELP)],
    candidate: Annotated[str, Argument(help="The run to set against it.")],
    out: Document = None,
    lang: Lang = None,
    head_to_head: Annotated[
        Path | None, Option(metavar="EVAL", help="Have this eval's judge compare the answers side by side instead.")
    ] = None,
    model: Model = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    rubric: RubricName = None,
    as_json: AsJson = False,
) -> None:
    """Say whether the candidate is better than the baseline, and what changed."""
    from steelyard.present.terminal import show_comparison

    judge = {"model": model, "base_url": base_url, "api_key_env": api_key_env, "rubric": rubric}
    with reported(as_json):
        if head_to_head and (out or lang):
            raise InputError("--out writes a comparison of scores. With --head-to-head, use --json.")
        if not head_to_head:
            if any(judge.values()):
                raise InputError("Stored scores need no judge. To have one compare answers, add --head-to-head EVAL.")
            emit(steelyard.compare(baseline, candidate, out, lang), as_json, show_comparison)
            wrote(out)
            return
    _head_to_head(baseline, candidate, head_to_head, judge, as_json)


def _head_to_head(baseline: str, candidate: str, eval: Path, judge: dict[str, Any], as_json: bool) -> None:
    from steelyard.present.pairwise import show_head_to_head

    with watched(as_json) as listeners:
        result = steelyard.head_to_head(baseline, candidate, eval, **judge, **listeners)
    with reported(as_json):
        emit(result, as_json, show_head_to_head)
    if not result.complete:
        raise Exit(INCOMPLETE)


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
    out: Document = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Show a run, or one case with its trace, the judge's prompt and its raw reply."""
    from steelyard.present.case_view import show_case
    from steelyard.present.terminal import show_run

    with reported(as_json):
        if case is None:
            emit(steelyard.summary(run, out, lang), as_json, show_run)
            wrote(out)
        elif out or lang:
            raise InputError("--out writes a whole run. Leave out the case, or use --json.")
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
