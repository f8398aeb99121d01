"""How commands end: one JSON object or text for people, and an exit status."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

import steelyard
from steelyard.errors import InputError
from steelyard.text.phrases import quoted_argument

if TYPE_CHECKING:
    from steelyard.analysis.loop.gated import GatedEvaluation, GateStatus
    from steelyard.present.screen import Screen

T = TypeVar("T")

GATE_FAILED, BAD_INPUT, INCOMPLETE, INTERRUPTED = 1, 2, 3, 130

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the summary.")]


def print_json(value: Any) -> None:
    from pydantic_core import to_jsonable_python

    is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    print(json.dumps(to_jsonable_python(value), ensure_ascii=not is_utf8, indent=2 if sys.stdout.isatty() else None))


def emit(result: T, as_json: bool, shown: str | Callable[["Screen", T], None]) -> None:
    """Print a result as JSON, or else a line about it, or else what a function draws of it."""
    try:
        if as_json:
            print_json(result)
        else:
            from steelyard.present.screen import Screen

            if isinstance(shown, str):
                Screen().line(shown)
            else:
                shown(Screen(), result)
        sys.stdout.flush()
    except OSError as error:
        # The work is done and stored, so a reader that went away, as `head` does, must not change the exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            print(f"Error: the output cannot be written: {error.strerror}.", file=sys.stderr)
            raise typer.Exit(BAD_INPUT) from None


def evaluate(
    job: Callable[..., "steelyard.Evaluation"], *arguments: Any, as_json: bool, again: str = "", **options: Any
) -> None:
    """Make runs, and show them."""
    # Without --resume, a command goes on when it is given again, since the replies that it got are in the cache.
    again = again or (command_line("--resume") if options.get("resume") is False else command_line())
    with watched(as_json, again) as listeners:
        evaluation = job(*arguments, **options, **listeners)
    if evaluation.complete and any(run.stopped_early for run in evaluation.runs):
        again = _to_the_end()
    with reported(as_json):
        emit(evaluation, as_json, lambda screen, _: show_evaluation(screen, evaluation, again))
    gated = _gated(evaluation)
    if as_json:
        notes = [note for run in evaluation.runs for note in run.notes]
        stopped = [gate for gate in gated.gates if gate.status != "passed"] if gated else []
        notes += [f"Gate {gate.status} for {gate.version}: {gate.name}. {gate.message}" for gate in stopped]
        for note in dict.fromkeys(notes):
            listeners["on_note"](note)
    exit_unless_passed(gated.status if gated else "passed" if evaluation.complete else "inconclusive")


def exit_unless_passed(status: "GateStatus") -> None:
    if status != "passed":
        raise typer.Exit(GATE_FAILED if status == "failed" else INCOMPLETE)


def _gated(evaluation: "steelyard.Evaluation") -> "GatedEvaluation | None":
    from steelyard.analysis.loop.gated import GatedEvaluation

    return evaluation if isinstance(evaluation, GatedEvaluation) and evaluation.gates else None


def show_evaluation(screen: "Screen", evaluation: "steelyard.Evaluation", again: str) -> None:
    if isinstance(evaluation, steelyard.ReportEvaluation):
        from steelyard.present.diagnosis import show_reports

        show_reports(screen, evaluation, again)
    else:
        from steelyard.present import terminal

        terminal.show_evaluation(screen, evaluation, again)
    if gated := _gated(evaluation):
        from steelyard.present.gates import show_gates

        show_gates(screen, gated)


def command_line(*more: str) -> str:
    return " ".join(["steelyard", *map(quoted_argument, _arguments()), *more])


def _arguments() -> Iterator[str]:
    from steelyard.text.secrets import masked_urls

    return map(masked_urls, sys.argv[1:])


def _to_the_end() -> str:
    """The command that takes a run that stopped early through the rest of its cases."""
    kept, given = [], _arguments()
    for word in given:
        if word in ("--margin", "--seed"):
            next(given)
        elif word.partition("=")[0] not in ("--until-decided", "--resume", "--margin", "--seed"):
            kept.append(quoted_argument(word))
    return " ".join(["steelyard", *kept, "--resume"])


@contextmanager
def watched(as_json: bool, again: str | None = None) -> Iterator[dict[str, Any]]:
    """For long work. Gives the options by which it shows notes and progress, and says how to go on after Ctrl-C."""
    from steelyard.present.progress import ProgressDisplay

    display = ProgressDisplay()
    with reported(as_json):
        try:
            with display:
                yield {"on_note": display.note, "on_progress": display.update}
        except KeyboardInterrupt:
            display.note(f"Interrupted. What was finished is kept. To go on: {again or command_line()}")
            if as_json:
                print_json(
                    {
                        "runs": _summaries(display.latest.run_ids if display.latest else []),
                        "comparisons": [],
                        "interrupted": True,
                    }
                )
            raise


def _summaries(run_ids: list[str]) -> list["steelyard.RunSummary"]:
    try:
        return [steelyard.summary(run_id) for run_id in run_ids]
    except InputError:  # `score` has a store of its own
        return []


@contextmanager
def reported(as_json: bool) -> Iterator[None]:
    """Turns bad input into a message, with no traceback."""
    try:
        yield
    except InputError as error:
        from steelyard.present.screen import Screen
        from steelyard.text.secrets import Secrets

        message = Secrets().hide(str(error))
        Screen(stderr=True).line(f"Error: {message}", "red")
        if as_json:
            print_json({"error": message})
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        exit_interrupted()


def exit_interrupted() -> NoReturn:
    """All is saved by now. A model that is still loading or working in its thread is not waited for."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(INTERRUPTED)
