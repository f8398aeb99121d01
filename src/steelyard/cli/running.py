"""The commands that make runs."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import steelyard
from steelyard.cli.output import INCOMPLETE, AsJson, print_json, reported
from steelyard.text.phrases import quoted_argument

EvalPath = Annotated[Path, Argument(metavar="EVAL", help="An eval file, or a suite of recorded answers.")]
Model = Annotated[str | None, Option(help="The judge, such as openai/gpt-6.1-terra, ollama/qwen3 or embedded.")]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="Where the judge's server is.")]
KeyVariable = Annotated[
    str | None, Option(metavar="NAME", help="The environment variable that holds that server's key.")
]
RubricName = Annotated[
    str | None, Option(metavar="NAME", help="A built-in rubric or a path, in place of the eval file's.")
]
Resume = Annotated[bool, Option("--resume", help="Do only what the last run of this eval left undone.")]


def demo(
    model: Model = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    resume: Resume = False,
    as_json: AsJson = False,
) -> None:
    """Compare two versions of a small support agent. Free, unless --model is given."""
    _evaluate(steelyard.demo, as_json, model=model, base_url=base_url, api_key_env=api_key_env, resume=resume)


def init(folder: Annotated[Path, Argument(help="Where to write it.")] = Path(), as_json: AsJson = False) -> None:
    """Write a starter project: an eval file, a suite and an agent."""
    with reported(as_json):
        written = steelyard.init(folder)
    if as_json:
        print_json({"files": written})
    else:
        print(f"Wrote {', '.join(map(str, written))}.")
        print(f"\nNext\n  steelyard run {quoted_argument(str(folder / 'eval.yaml'))}")


def run(
    eval: EvalPath,
    resume: Resume = False,
    versions: Annotated[
        list[str] | None, Option("--only", metavar="VERSION", help="Run only this version. Repeatable.")
    ] = None,
    tags: Annotated[
        list[str] | None, Option("--tag", metavar="TAG", help="Take cases with this tag. Repeatable.")
    ] = None,
    categories: Annotated[
        list[str] | None, Option("--category", metavar="NAME", help="Take cases of this category. Repeatable.")
    ] = None,
    ids: Annotated[
        list[str] | None, Option("--id", metavar="ID", help="Take the case with this id. Repeatable.")
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", help="Take the first N cases.")] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Put each case to each agent N times.")] = None,
    model: Model = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    rubric: RubricName = None,
    as_json: AsJson = False,
) -> None:
    """Run each version on the suite, judge it, and compare it with the first."""
    _evaluate(steelyard.run, **locals())


def rejudge(
    run: Annotated[str, Argument(metavar="RUN", help="A run's name or id.")],
    eval: EvalPath,
    model: Model = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    rubric: RubricName = None,
    as_json: AsJson = False,
) -> None:
    """Judge a run's stored answers again, with this eval file's rubric and judge."""
    _evaluate(steelyard.rejudge, **locals())


def _evaluate(job: Callable[..., "steelyard.Evaluation"], as_json: bool, **options: Any) -> None:
    from steelyard.present.progress import ProgressDisplay
    from steelyard.present.screen import Screen
    from steelyard.present.terminal import show_evaluation

    # A rejudge goes on where it was when it is given again, since the replies that it got are in the cache.
    flags = ["--resume"] if options.get("resume") is False else []
    again = " ".join(["steelyard", *map(quoted_argument, sys.argv[1:]), *flags])
    display = ProgressDisplay()
    with reported(as_json):
        try:
            with display:
                evaluation = job(**options, on_note=display.note, on_progress=display.update)
        except KeyboardInterrupt:
            display.note(f"Interrupted. What was finished is kept. To go on: {again}")
            if as_json:
                run_ids = display.latest.run_ids if display.latest else []
                print_json({"runs": [steelyard.summary(run_id) for run_id in run_ids], "comparisons": []})
            raise
        if as_json:
            print_json(evaluation)
            for note in dict.fromkeys(note for summary in evaluation.runs for note in summary.notes):
                display.note(note)
        else:
            show_evaluation(Screen(), evaluation, again)
    if not evaluation.complete:
        raise typer.Exit(INCOMPLETE)
