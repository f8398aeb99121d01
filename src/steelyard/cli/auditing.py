"""The commands that put a judge to the test."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import steelyard
from steelyard.cli.options import BaseUrl, EvalPath, KeyVariable, Model, RubricName
from steelyard.cli.output import GATE_FAILED, INCOMPLETE, AsJson, emit, reported, watched


def audit(
    eval: EvalPath,
    sample: Annotated[int, Option(metavar="N", min=0, help="Probe N answers; 0 checks for drift alone.")] = 100,
    seed: Annotated[int, Option(metavar="N", help="Draw another sample.")] = 0,
    gate: Annotated[bool, Option("--gate", help="Exit 1 if the judge has drifted, and 3 if that is unclear.")] = False,
    model: Model = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    rubric: RubricName = None,
    as_json: AsJson = False,
) -> None:
    """Probe the judge for bias, and check that it is stable and has not drifted."""
    from steelyard.present.audit import show_audit

    with watched(as_json) as listeners:
        result = steelyard.audit(
            eval,
            sample=sample,
            seed=seed,
            model=model,
            base_url=base_url,
            api_key_env=api_key_env,
            rubric=rubric,
            **listeners,
        )
    with reported(as_json):
        emit(result, as_json, show_audit)
    if gate and result.drift.status == "drifted":
        raise typer.Exit(GATE_FAILED)
    if not result.complete or (gate and result.drift.status == "inconclusive"):
        raise typer.Exit(INCOMPLETE)


def choose_judge(
    eval: EvalPath,
    models: Annotated[list[str] | None, Option("--model", metavar="NAME", help="A judge to try. Repeatable.")] = None,
    rubrics: Annotated[
        list[str] | None, Option("--rubric", metavar="NAME", help="A rubric to try with each judge. Repeatable.")
    ] = None,
    judges: Annotated[
        Path | None, Option(metavar="FILE", help="A YAML list of judges, each with its own base_url and price.")
    ] = None,
    base_url: BaseUrl = None,
    api_key_env: KeyVariable = None,
    as_json: AsJson = False,
) -> None:
    """Try judges on the labelled answers, and name the cheapest that is not measurably worse than the best."""
    from steelyard.present.audit import show_choice

    with watched(as_json) as listeners:
        result = steelyard.choose_judge(
            eval, models, rubrics=rubrics, judges=judges, base_url=base_url, api_key_env=api_key_env, **listeners
        )
    with reported(as_json):
        emit(result, as_json, show_choice)
    if not result.complete:
        raise typer.Exit(INCOMPLETE)


COMMANDS = (audit, choose_judge)
