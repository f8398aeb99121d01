"""Waits for workers to finish an order, and says what holds them up."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from steelyard.engine.options import Progress
from steelyard.errors import InputError
from steelyard.processes.threads import in_thread
from steelyard.store import orders
from steelyard.store.database import StoreDown
from steelyard.store.orders import Order, Outlook
from steelyard.store.store import Store
from steelyard.text.phrases import count

_LOOK_SECONDS = 0.1
_SAY_SECONDS, _LEAVE_SECONDS = 5, 60
_STORE_DOWN_SECONDS = 600
# Up to here, progress is counted in cases, and beyond, in chunks.
_FEW_CASES = 5000


class Follower:
    def __init__(
        self, store: Store, order: Order, note: Callable[[str], None], on_progress: Callable[[Progress], None] | None
    ) -> None:
        self.handed = 0
        """How many of the `total` items that were to be done when it began to follow are given to workers."""
        self.on_standstill: Callable[[], None] | None = None
        """Raises InputError with what holds the workers up, if it can tell."""
        self.tells_problems = True
        self.left_alone = False
        """It gave up waiting, and the order stands for workers that come later."""
        self._store, self._order, self._note, self._on_progress = store, order, note, on_progress
        self._said: set[str] = set()
        self._attended_at = self._moved_at = monotonic()
        self._done, self.total = 0, self._count_unfinished()

    async def wait(self, round: int | None = None) -> bool:
        """For one round, or all. False where it ended before its cases were done; each run is told why."""
        while True:
            started = monotonic()
            outlook = await self.look()
            await self._show_progress(outlook)
            for problem in outlook.problems if self.tells_problems else ():
                verb = "takes no part" if problem.unfit else "stopped"
                self._say(f"Worker {problem.worker} {verb}: {problem.reason.rstrip('.')}.")
            if not (outlook.left if round is None else outlook.left.get(round)):
                return outlook.state == "open"
            if self._is_hopeless(outlook):
                return False
            # Less often where looking is slow, as with millions of cases.
            await asyncio.sleep(min(max(_LOOK_SECONDS, 10 * (monotonic() - started)), _SAY_SECONDS))

    async def look(self) -> Outlook:
        started = monotonic()
        while True:
            try:
                await in_thread(lambda: orders.bury(self._store))
                return await in_thread(lambda: orders.outlook(self._store, self._order))
            except StoreDown:
                if monotonic() - started > _STORE_DOWN_SECONDS:
                    raise
                self._say(f"The store ({self._store.database.name}) cannot be reached. Waiting for it.")
                await asyncio.sleep(1)
                self._attended_at = monotonic()

    async def _show_progress(self, outlook: Outlook) -> None:
        done = self.handed - sum(outlook.left.values())
        if self.total <= _FEW_CASES:
            with suppress(StoreDown):
                done = max(done, self.total - await in_thread(self._count_unfinished))
        if done > self._done or not outlook.working:
            self._done, self._moved_at = max(done, self._done), monotonic()
        elif self.on_standstill and monotonic() - self._moved_at > _SAY_SECONDS:
            try:
                await in_thread(self.on_standstill)
            except InputError as error:
                self._say(f"The workers are waiting. {error}")
            self._moved_at = monotonic()
        if self._on_progress:
            self._on_progress(Progress(self._order.run_ids, self._done, self.total, outlook.cost_usd))

    def _count_unfinished(self) -> int:
        return sum(map(self._store.count_unfinished, self._order.run_ids))

    def _is_hopeless(self, outlook: Outlook) -> bool:
        if outlook.working or outlook.elsewhere:
            self._attended_at = monotonic()
            if not outlook.working:
                self._say(f"Waiting for a turn: other runs have {count(outlook.elsewhere, 'worker')}.")
            return False
        alone = monotonic() - self._attended_at
        if alone < _SAY_SECONDS:
            return False
        # The latest reason for each run.
        if halts := {problem.run_id: problem.reason for problem in outlook.problems if not problem.unfit}:
            for run_id, reason in halts.items():
                self._store.set_stopped(run_id, reason)
            orders.stop(self._store, self._order, "closed")
            return True
        who = "No worker that can do this run is alive" if outlook.problems else "No worker is alive"
        remedy = "Mend one and start it again" if outlook.problems else "Start one, with the same STEELYARD_DB"
        self._say(f"{who}. {remedy}: steelyard worker --broker URL")
        if alone < _LEAVE_SECONDS:
            return False
        for run_id in self._order.run_ids:
            self._store.set_stopped(run_id, f"{who}, or none was when the command left. The cases wait for workers")
        self.left_alone = True
        return True

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._note(text)
