"""What the public functions start from: the store, a run in it, and an eval's suite."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path

from steelyard.analysis.likeness import refuse_unlike
from steelyard.analysis.results import RunSummary
from steelyard.engine import evaluate
from steelyard.engine.evalfile import Eval
from steelyard.engine.options import JudgeOptions, RunOptions, notifier
from steelyard.errors import InputError
from steelyard.files.environment import load_environment
from steelyard.files.suite import Suite
from steelyard.nouns.run import Run
from steelyard.processes.threads import in_thread
from steelyard.store.store import Store

RunRef = str | RunSummary


def open_store() -> Store:
    load_environment()
    return Store(create=False)


def find(store: Store, run: RunRef) -> Run:
    return store.find(run.id if isinstance(run, RunSummary) else run)


def find_alike(store: Store, runs: Sequence[RunRef]) -> list[Run]:
    found = [find(store, run) for run in runs]
    if not found:
        raise InputError("Name at least one run. `steelyard runs` lists them.")
    for run in found[1:]:
        refuse_unlike(found[0], run)
    return found


@asynccontextmanager
async def opened(eval: Eval, options: RunOptions, at: Path | None = None) -> AsyncIterator[tuple[Suite, Store]]:
    with closing(await in_thread(lambda: evaluate.read_suite(eval, options))) as suite, Store(at=at) as store:
        yield suite, store


@asynccontextmanager
async def ran(eval: Eval, options: RunOptions, at: Path | None = None) -> AsyncIterator[tuple[Store, list[Run]]]:
    """Run an eval, and lend its runs with the store, which is `at` a path if one is given."""
    async with opened(eval, options, at) as (suite, store):
        yield store, await evaluate.run(eval, suite, store, options)


async def whole_suite(eval: Eval, options: JudgeOptions) -> Suite:
    return await in_thread(lambda: evaluate.read_suite(eval, {"on_note": notifier(options)}))


@asynccontextmanager
async def current_runs(eval: Eval, suite: Suite, options: JudgeOptions) -> AsyncIterator[tuple[Store, list[Run]]]:
    """Lends each version's latest answers, as this eval's judge scores them, with the store."""
    if eval.rubric is None:
        raise InputError(f"{eval.place}: labels are scores on a rubric, and it has none. Add a `rubric`.")
    with Store() as store:
        yield store, await evaluate.current(eval, suite, store, options)
