"""Checks claims that come without a report. The cache is its checkpoint, so a second try pays for nothing twice."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

from steelyard.engine.evalfile import read_eval
from steelyard.engine.evaluate import working
from steelyard.engine.options import JudgeOptions, Progress
from steelyard.engine.work import together
from steelyard.errors import Pending
from steelyard.judges.report.claims import ClaimChecker, claim_checker
from steelyard.nouns.rubric import Rubric
from steelyard.nouns.run import Place
from steelyard.runtime import Runtime
from steelyard.store.store import Store

T = TypeVar("T")

NO_RUN = Place("", 0)
_IN_HAND = 64


@asynccontextmanager
async def claims_runtime(options: JudgeOptions) -> AsyncIterator[Runtime]:
    with Store() as store:
        async with working(Path(), store, options) as runtime:
            yield runtime


async def start_checker(runtime: Runtime, options: JudgeOptions) -> ClaimChecker:
    no_rubric = Rubric.model_construct(dimensions={})
    judge = await read_eval({}, options).judge.start(no_rubric, runtime, None)
    return await claim_checker(judge.reader())


async def each_page(
    sizes: Mapping[str, int], job: Callable[[str], Awaitable[T]], runtime: Runtime, options: JudgeOptions
) -> tuple[dict[str, T], str | None]:
    """Do a job for each page, which has so many claims. Returns the results, and why any are missing."""
    results: dict[str, T] = {}
    pages, total, done = iter(sizes), sum(sizes.values()), 0
    reason: str | None = None
    halted = False

    async def take_pages() -> None:
        nonlocal done, reason, halted
        for page in pages:
            if halted:
                return
            try:
                results[page] = await job(page)
            except Pending as pending:
                reason, halted = str(pending), halted or pending.halt
                continue
            done += sizes[page]
            if on_progress := options.get("on_progress"):
                on_progress(Progress([], done, total, runtime.journal.cost_usd))

    await together(take_pages() for _ in range(_IN_HAND))
    return results, reason
