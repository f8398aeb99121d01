"""The commands that grow a suite and look after it."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from steelyard.cli.options import RUN_HELP, KeyVariable
from steelyard.cli.output import INCOMPLETE, AsJson, emit, reported, watched
from steelyard.growth.kinds import DRAFTS, VARIANTS

_SUITE = Argument(metavar="SUITE_OR_EVAL", help="A suite, or an eval file that names one.")


def expand(
    out: Annotated[Path, Option(metavar="FILE", help="The suite to write or add to: .jsonl or .yaml.")],
    suite: Annotated[Path | None, _SUITE] = None,
    kinds: Annotated[
        list[str] | None,
        Option("--kind", metavar="KIND", help=f"Only these: {', '.join((*VARIANTS, *DRAFTS))}. May be repeated."),
    ] = None,
    describe: Annotated[
        str | None, Option(metavar="TEXT_OR_FILE", help="What the agent does, to draft edge and safety cases from.")
    ] = None,
    count: Annotated[int | None, Option(metavar="N", help="How many to draft; 10 by default.")] = None,
    model: Annotated[str | None, Option(help="The model that writes, such as ollama/qwen3. Typos need none.")] = None,
    base_url: Annotated[str | None, Option(metavar="URL", help="Where that model's server is.")] = None,
    api_key_env: KeyVariable = None,
    as_json: AsJson = False,
) -> None:
    """Make variants of a suite's cases, and draft edge and safety cases."""
    from steelyard.api import suites
    from steelyard.present.suites import show_expansion

    writer: dict[str, Any] = {"model": model, "base_url": base_url, "api_key_env": api_key_env}
    with watched(as_json) as listeners:
        result = suites.expand(suite, out, kinds=kinds, describe=describe, count=count, **writer, **listeners)
    emit(result, as_json, show_expansion)
    if not result.complete:
        raise typer.Exit(INCOMPLETE)


def check(suite: Annotated[Path, _SUITE], as_json: AsJson = False) -> None:
    """Show a suite's coverage, duplicates and doubtful cases. Uses no model."""
    from steelyard.api import suites
    from steelyard.present.suites import show_check

    with reported(as_json):
        emit(suites.check(suite), as_json, show_check)


def changes(
    baseline: Annotated[str, Argument(help=RUN_HELP)],
    candidate: Annotated[str, Argument(help="The later run.")],
    as_json: AsJson = False,
) -> None:
    """List how the suite changed between two runs."""
    from steelyard.api import suites
    from steelyard.present.suites import show_changes

    with reported(as_json):
        emit(suites.changes(baseline, candidate), as_json, show_changes)


COMMANDS: tuple[Callable[..., None], ...] = (expand, check, changes)
