"""The commands that lead from a failure to a fix that is shown to work."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from steelyard.cli.options import BaseUrl, EvalPath, KeyVariable, Model, RubricName, RunName
from steelyard.cli.output import AsJson, emit, exit_unless_passed, reported, show_evaluation, watched
from steelyard.text.phrases import quoted_argument

if TYPE_CHECKING:
    from steelyard.present.screen import Screen


def failures(
    run: RunName,
    model: Annotated[
        str | None, Option(help="An LLM to find the causes and write the fixes, in place of rules.")
    ] = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    as_json: AsJson = False,
) -> None:
    """Group a run's failed cases by cause, with a fix for each group."""
    from steelyard.api.failures import failures
    from steelyard.present.failures import show_failures

    with watched(as_json) as listeners:
        found = failures(run, model=model, base_url=base_url, api_key_env=api_key_env, **listeners)
    emit(found, as_json, show_failures)
    exit_unless_passed("passed" if found.complete else "inconclusive")


def rerun(
    run: RunName,
    eval: EvalPath,
    then_full: Annotated[
        bool, Option("--then-full", help="If all pass, go on to the full suite and its gates.")
    ] = False,
    cause: Annotated[
        str | None, Option(metavar="NAME", help="Take only the failures with this cause by rule, such as memory.")
    ] = None,
    version: Annotated[
        str | None, Option("--only", metavar="VERSION", help="The version to run. By default, the run's own.")
    ] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Tries for each case. At least 3 by default.")] = None,
    sample: Annotated[int, Option(metavar="N", help="How many passing cases to add at random.")] = 10,
    seed: Annotated[int, Option(metavar="N", help="For that sample.")] = 0,
    model: Model = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    rubric: RubricName = None,
    as_json: AsJson = False,
) -> None:
    """After a fix, run the cases that failed again, with some that passed."""
    arguments = {name: value for name, value in locals().items() if name != "as_json"}
    from steelyard.api.loop import rerun
    from steelyard.present.failures import show_rerun
    from steelyard.present.terminal import show_next

    with watched(as_json) as listeners:
        result = rerun(**arguments, **listeners)
    judge = {"--model": model, "--base-url": base_url, "--api-key-env": api_key_env, "--rubric": rubric}
    flags = [part for flag, value in judge.items() if value for part in (flag, value)]
    full = " ".join(map(quoted_argument, ["steelyard", "run", str(eval), *flags]))

    def show(screen: "Screen", _: object) -> None:
        show_rerun(screen, result)
        if result.full:
            show_evaluation(screen, result.full, f"{full} --resume")
        elif result.status == "passed":
            show_next(screen, [full])

    emit(result, as_json, show)
    exit_unless_passed((result.full or result).status)


def baseline(
    run: RunName,
    out: Annotated[Path, Option(metavar="FILE.json", help="The file to write.")],
    as_json: AsJson = False,
) -> None:
    """Write a run's scores to a file to keep in git, for a no_regression gate."""
    from steelyard.api.loop import baseline

    with reported(as_json):
        baseline(run, out)
    emit({"out": out}, as_json, f"Wrote {out}. Commit it, and name it as the `baseline` of `no_regression` in `gates`.")


COMMANDS: tuple[Callable[..., None], ...] = (failures, rerun, baseline)
