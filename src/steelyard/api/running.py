"""What makes new runs."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from steelyard.analysis.evaluation import evaluation
from steelyard.analysis.results import Evaluation
from steelyard.api.bridges import blocking
from steelyard.api.reading import RunRef, find, open_store
from steelyard.engine import evaluate
from steelyard.engine.evalfile import Eval, Source, read_eval
from steelyard.engine.options import JudgeOptions, RunOptions
from steelyard.files.environment import load_environment
from steelyard.nouns.run import Run
from steelyard.processes.functions import in_thread
from steelyard.store.store import Store
from steelyard.text.phrases import choices

SAMPLES = Path(__file__).parent.parent / "samples"


@blocking
async def run(eval: Source, **options: Unpack[RunOptions]) -> Evaluation:
    """Run each version on the suite, judge the answers, and compare each later version with the first.

    `eval` is the path of an eval file, or a mapping with the same keys.
    """
    refuse_unknown(options, RunOptions)
    load_environment()
    return await _run(read_eval(eval, options), options)


@blocking
async def rejudge(run: RunRef, eval: Source, **options: Unpack[JudgeOptions]) -> Evaluation:
    """Make a new run of a run's stored answers, with this eval's rubric, checks and judge."""
    refuse_unknown(options, JudgeOptions)
    with open_store() as store:
        new = await evaluate.rejudge(find(store, run), read_eval(eval, options), store, options)
        return await in_thread(lambda: evaluation(store, [new]))


@blocking
async def demo(**options: Unpack[RunOptions]) -> Evaluation:
    """Run two versions of a small support agent. It spends money only if `model` is given."""
    from steelyard.local.entailment import available

    refuse_unknown(options, RunOptions)
    load_environment()
    eval = read_eval(SAMPLES / "demo" / "eval.yaml", options)
    if not options.get("model") and not available():
        eval = replace(eval, rubric=None)
        evaluate.notifier(options)(
            'For scores on a rubric too, install the embedded judge (in a clone: pip install ".[local]"), '
            "or name an LLM judge with --model."
        )
    return await _run(eval, options)


async def _run(eval: Eval, options: RunOptions) -> Evaluation:
    async with ran(eval, options) as (store, runs):
        return await in_thread(lambda: evaluation(store, runs))


@asynccontextmanager
async def ran(eval: Eval, options: RunOptions, at: Path | None = None) -> AsyncIterator[tuple[Store, list[Run]]]:
    """Run an eval, and lend its runs with the store, which is `at` a path if one is given."""
    with closing(await in_thread(lambda: evaluate.read_suite(eval, options))) as suite, Store(at=at) as store:
        yield store, await evaluate.run(eval, suite, store, options)


def refuse_unknown(options: Mapping[str, Any], known: Any) -> None:
    for name in options.keys() - known.__optional_keys__:
        raise TypeError(f"'{name}' is not an option. {choices(name, sorted(known.__optional_keys__))}")
