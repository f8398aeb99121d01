"""Answers and judges a run's items. Whatever does a run's work, does it through `work`."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Iterator
from typing import Any

from steelyard.agents import conversation
from steelyard.agents.agent import Agent, AgentSettings
from steelyard.agents.user import SimulatedUser
from steelyard.engine.scorer import Scorer
from steelyard.errors import Pending
from steelyard.nouns.answer import Answer
from steelyard.nouns.run import Item
from steelyard.store.journal import Journal

_FEWEST_IN_HAND = 32


class Answerer:
    """An agent with its seats: as many as the cases that it takes at once."""

    def __init__(self, agent: Agent, settings: AgentSettings, user: SimulatedUser | None = None) -> None:
        self.agent, self.settings, self.user = agent, settings, user
        # The seat that was freed last is taken first, so no more workers start than are needed.
        self.seats: asyncio.LifoQueue[int] = asyncio.LifoQueue()
        for seat in reversed(range(settings.concurrency)):
            self.seats.put_nowait(seat)

    def snapshot(self) -> dict[str, Any]:
        """All that shapes its answers."""
        user = {"user": self.user.snapshot()} if self.user else {}
        return {**self.settings.snapshot(), "code": self.agent.code, **user}


async def work(
    items: Iterator[Item], answerer: Answerer | None, scorer: Scorer, journal: Journal, on_done: Callable[[], None]
) -> str | None:
    """Returns why some items are still pending, if any are."""
    reason: str | None = None
    halted = False

    async def answer(item: Item) -> Answer:
        if answerer is None:
            raise Pending("Some cases have no answer to judge")
        seat = await answerer.seats.get()
        try:
            if halted:
                raise Pending(reason or "", halt=True)
            given = await conversation.answer(
                answerer.agent, item, seat, answerer.settings.timeout, answerer.user, journal.save_answer
            )
            # Saved before the seat is free, so that a crash repeats only the cases that held one.
            return await journal.save_answer(item, given)
        finally:
            answerer.seats.put_nowait(seat)

    async def take_items() -> None:
        nonlocal reason, halted
        while not halted and (item := next(items, None)):
            try:
                given = item.answer if item.answer and not item.answer.unfinished else await answer(item)
                journal.save_verdicts(item, *await scorer.score(item, given))
                on_done()
            except Pending as pending:
                if not halted:
                    reason, halted = str(pending), pending.halt
            # Rules alone never wait, and the loop needs turns to save and to be interrupted.
            await asyncio.sleep(0)

    # Enough in hand to keep every seat and every place at the judge busy, and no more: memory stays flat.
    in_hand = (answerer.settings.concurrency if answerer else 0) + 2 * (scorer.judge.concurrency if scorer.judge else 0)
    await together(take_items() for _ in range(max(in_hand, _FEWEST_IN_HAND)))
    return reason


async def together(jobs: Iterable[Coroutine[Any, Any, None]]) -> None:
    """Run at once. The first error stops them all, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as tasks:
            for job in jobs:
                tasks.create_task(job)
    except ExceptionGroup as group:
        raise group.exceptions[0] from group.exceptions[0].__cause__
