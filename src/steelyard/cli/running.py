"""The commands that make runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import steelyard
from steelyard.cli.options import BaseUrl, Batch, Broker, Budget, EvalPath, KeyVariable, Model, RubricName, RunName
from steelyard.cli.output import AsJson, emit, evaluate, reported, watched
from steelyard.text.phrases import quoted_argument

Gates = Annotated[bool, Option("--gates/--no-gates", help="Whether to apply the eval file's gates.")]
Junit = Annotated[Path | None, Option(metavar="FILE", help="Write each case and gate as a test, in JUnit XML.")]
Summary = Annotated[Path | None, Option(metavar="FILE.md", help="Write a summary for a pull request.")]
Resume = Annotated[bool, Option("--resume", help="Do only what the last run of this eval left undone.")]


def demo(
    report: Annotated[bool, Option("--report", help="Diagnose a research report with planted faults instead.")] = False,
    model: Model = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    as_json: AsJson = False,
) -> None:
    """Compare two versions of a small support agent. Free, unless --model is given."""
    job = steelyard.demo_report if report else steelyard.demo
    evaluate(job, as_json=as_json, model=model, base_url=base_url, api_key_env=api_key_env)


def init(folder: Annotated[Path, Argument(help="Where to write it.")] = Path(), as_json: AsJson = False) -> None:
    """Write a starter project: an eval file, a suite and an agent."""
    with reported(as_json):
        written = steelyard.init(folder)
    run_it = f"steelyard run {quoted_argument(str(folder / 'eval.yaml'))}"
    emit({"files": written}, as_json, f"Wrote {', '.join(map(str, written))}.\n\nNext\n  {run_it}")


def schema(as_json: AsJson = False) -> None:
    """Print the JSON schema of eval files, for an editor."""
    emit(steelyard.schema(), True, "")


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
    budget: Budget = None,
    batch: Batch = False,
    broker: Broker = None,
    until_decided: Annotated[
        bool, Option("--until-decided", help="Take cases in random order, and stop once the versions are told apart.")
    ] = False,
    margin: Annotated[
        float | None,
        Option(metavar="M", help="With --until-decided: stop too if the difference is under M. [2.5% of the scale]"),
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="With --until-decided: the seed of the order.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate calls, tokens and cost.")] = False,
    gates: Gates = True,
    junit: Junit = None,
    summary: Summary = None,
    as_json: AsJson = False,
) -> None:
    """Run each version on the suite, judge it, and compare it with the first."""
    options = dict(locals())
    if not options.pop("dry_run"):
        evaluate(steelyard.run, **options)
        return
    from steelyard.present.estimate import show_estimate

    del options["as_json"]
    with watched(as_json) as listeners:
        estimate = steelyard.estimate(**options, **listeners)
    emit(estimate, as_json, show_estimate)


def rejudge(
    run: RunName,
    eval: EvalPath,
    model: Model = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    rubric: RubricName = None,
    budget: Budget = None,
    batch: Batch = False,
    broker: Broker = None,
    gates: Gates = True,
    junit: Junit = None,
    summary: Summary = None,
    as_json: AsJson = False,
) -> None:
    """Judge a run's stored answers again, with this eval file's rubric and judge."""
    evaluate(steelyard.rejudge, **locals())
