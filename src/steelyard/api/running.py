"""What makes new runs."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from steelyard.analysis.evaluation import evaluation
from steelyard.analysis.gates.results import GatedEvaluation
from steelyard.analysis.referee import Referee
from steelyard.api.bridges import blocking
from steelyard.api.finding import RunRef, find, open_store
from steelyard.api.opening import opened
from steelyard.engine import evaluate, plan
from steelyard.engine.evalfile import Eval, Source, read_eval
from steelyard.engine.options import GateOptions, RunOptions, notifier
from steelyard.files.suite import Suite
from steelyard.nouns.run import Run
from steelyard.processes.threads import in_thread
from steelyard.store.store import Store
from steelyard.text.extras import extra_command

if TYPE_CHECKING:
    from steelyard.api.gating import Gating

SAMPLES = Path(__file__).parent.parent / "samples"


@blocking
async def run(eval: Source, **options: Unpack[RunOptions]) -> GatedEvaluation:
    """Run each version on the suite, judge the answers, compare each later version with the first, apply the gates.

    `eval` is the path of an eval file, or a mapping with the same keys.
    """
    return await run_gated(read_eval(eval, options), options)


@blocking
async def rejudge(run: RunRef, eval: Source, **options: Unpack[GateOptions]) -> GatedEvaluation:
    """Make a new run of a run's stored answers, with this eval's rubric, checks and judge."""
    with open_store() as store:
        source, settings, gating = find(store, run), read_eval(eval, options), None
        _check_files(settings, options)
        if _has_gates(settings, options):
            from steelyard.api.gating import Gating

            gating = await Gating.of_answers(settings, source, store)
        new = await evaluate.rejudge(source, settings, store, options)
        return await in_thread(lambda: _conclude(store, [new], gating, options))


@blocking
async def demo(**options: Unpack[RunOptions]) -> GatedEvaluation:
    """Run two versions of a small support agent. It spends money only if `model` is given."""
    from steelyard.local.entailment import available

    eval = read_eval(SAMPLES / "demo" / "eval.yaml", options)
    if not options.get("model") and not available():
        eval = replace(eval, rubric=None)
        notifier(options)(
            "For scores on a rubric too, name an LLM judge with --model, "
            f"or install the embedded judge with: {extra_command('local')}"
        )
    return await run_gated(eval, options)


async def run_gated(eval: Eval, options: RunOptions) -> GatedEvaluation:
    _check_files(eval, options)
    async with opened(eval, options) as (suite, store):
        gating = await gates_of(eval, suite, store, options)
        runs = await evaluate.run(eval, suite, store, options, Referee)
        return await in_thread(lambda: _conclude(store, runs, gating, options))


async def gates_of(eval: Eval, suite: Suite, store: Store, options: RunOptions) -> "Gating | None":
    """Raises InputError where they could not be applied."""
    if not _has_gates(eval, options):
        return None
    from steelyard.api.gating import Gating

    names = plan.versions(eval, suite, options.get("versions"))
    return await Gating.of_suite(eval, suite, store, list(names))


def _has_gates(eval: Eval, options: GateOptions) -> bool:
    return bool(eval.file.gates) and options.get("gates", True)


def _check_files(eval: Eval, options: GateOptions) -> None:
    if options.get("junit") or options.get("summary"):
        from steelyard.api.ci import check_files

        check_files(eval, options)


def _conclude(store: Store, runs: list[Run], gating: "Gating | None", options: GateOptions) -> GatedEvaluation:
    result = GatedEvaluation(**dict(evaluation(store, runs)), gates=gating.results(runs) if gating else [])
    if gating and (note := gating.exempt()):
        notifier(options)(note)
    if options.get("junit") or options.get("summary"):
        from steelyard.api.ci import write_files

        write_files(store, result, options)
    return result
