"""A worker's turn at an order: it starts the agents and judges, and then takes chunks for as long as there are any."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

from steelyard.engine.scorer import Scorer
from steelyard.engine.work import Answerer, in_hand, together, work
from steelyard.engine.workers.budget import SharedBudget
from steelyard.engine.workers.starting import read_order, start
from steelyard.engine.working import working
from steelyard.errors import InputError
from steelyard.net.gate import Gate, Passage
from steelyard.net.shared_gate import SharedGate
from steelyard.nouns.answer import Answer
from steelyard.processes.threads import in_thread
from steelyard.runtime import Runtime
from steelyard.store import orders
from steelyard.store.journal import Journal
from steelyard.store.orders import STATES, State
from steelyard.store.parts import Part
from steelyard.store.shifts import Chunk, Dismissed, Shift
from steelyard.store.store import Store
from steelyard.text.phrases import count

_BEAT_SECONDS = 1
_TICK_SECONDS, _LOOK_SECONDS = 0.01, 0.25
# Before it makes way for an order that has fewer workers.
_TURN_SECONDS = 60
_BETWEEN_ROUNDS_SECONDS = 30
_DEATHS_TO_SUSPECT = 2
# Fewer than in one process, since what waits here is kept from other workers.
_FEWEST_IN_HAND = 8


@dataclass
class Worker:
    name: str
    broker: str
    slots: int | None
    note: Callable[[str], None]
    state: Callable[[], State]
    """Whether it is to go on, as the process has been told."""
    shunned: set[tuple[int, str]] = field(default_factory=set)
    """Each order's runs that it could not do."""


class Turn:
    _runtime: Runtime
    _scorer: Scorer

    def __init__(self, worker: Worker, store: Store, shift: Shift) -> None:
        self.done = 0
        self.halts: dict[str, str] = {}
        self._worker, self._store, self._shift, self._order = worker, store, shift, shift.order
        self._journal = Journal(store, shift)
        self._state: State = "open"
        self._answerers: dict[str, Answerer] = {}
        self._holding = dict.fromkeys(self._order.run_ids, 0)
        self._hurt = 0
        self._alone = asyncio.Lock()
        self._busy_at: float | None = None
        self._between_rounds = 0

    async def take(self) -> None:
        """Raises Unfit, StoreDown or Dismissed."""
        with self._beating():
            doing = asyncio.create_task(self._do())
            try:
                await self._watch(doing)
            finally:
                doing.cancel()
                await asyncio.wait([doing])
        if not doing.cancelled():
            doing.result()

    async def _do(self) -> None:
        brief, eval = read_order(self._store, self._order, self._worker.name, self._worker.slots)
        async with working(eval.folder, self._store, {"on_note": self._worker.note}, self._journal) as runtime:
            self._runtime, runtime.share = runtime, self._share
            if self._order.budget is not None:
                runtime.budget = SharedBudget(self._order.budget, self._shift)
            runs = [self._store.find(run_id) for run_id in self._order.run_ids]
            self._answerers, self._scorer = await start(brief, eval, runs, runtime)
            self._between_rounds = _BETWEEN_ROUNDS_SECONDS if runs[0].deciding else 0
            self._busy_at = monotonic()
            await together(self._feed(run.id) for run in runs)

    def _share(self, service: str, gate: Gate) -> Passage:
        shared = SharedGate(self._worker.broker, service, gate, self._worker.note)
        self._runtime.cleanup.push_async_callback(shared.close)
        return shared

    # When to stop

    @contextmanager
    def _beating(self) -> Iterator[None]:
        """From a thread, so that a long parse on the event loop is not taken for death."""
        ended = threading.Event()

        def beat() -> None:
            try:
                self._move_to(self._shift.beat(self._journal.cost_usd))
                orders.bury(self._store)
            except Dismissed:
                self._move_to("closed")
            except InputError:
                pass  # The work meets the same fault, and tells of it.

        def keep_beating() -> None:
            while not ended.wait(_BEAT_SECONDS):
                beat()

        threading.Thread(target=keep_beating, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            beat()

    async def _watch(self, doing: "asyncio.Task[None]") -> None:
        looked_at = monotonic()
        while not (await asyncio.wait([doing], timeout=_LOOK_SECONDS))[0]:
            self._move_to(self._worker.state())
            if self._state == "closed":
                return
            if self._state == "open" and (self._idle_for() or monotonic() - looked_at > _TURN_SECONDS):
                looked_at = monotonic()
                if await in_thread(self._should_leave):
                    self._move_to("draining")

    def _idle_for(self) -> float:
        return 0 if self._busy_at is None or any(self._holding.values()) else monotonic() - self._busy_at

    def _should_leave(self) -> bool:
        wanting = {order.number: workers for order, workers in orders.wanting(self._store, self._worker.shunned)}
        here = wanting.pop(self._order.number, None)
        if not (idle := self._idle_for()):
            return bool(wanting) and (here is None or min(wanting.values()) < here)
        if wanting or (here is None and any(map(self._is_halted, self._order.run_ids))):
            return True
        # It stays while others finish, since it may be the one that keeps the gates.
        return not orders.has_chunks(self._store, self._order) and idle > self._between_rounds

    def _move_to(self, state: State) -> None:
        self._state = max(self._state, state, key=STATES.index)

    # Chunks

    async def _feed(self, run_id: str) -> None:
        """Takes the next chunk just before it is needed, so that none waits here while another worker is idle."""
        answerer, running = self._answerers.get(run_id), set[asyncio.Task[None]]()
        room = in_hand(answerer, self._scorer, _FEWEST_IN_HAND)
        try:
            while (going := self._goes_on(run_id)) or running:
                wait = _TICK_SECONDS
                if going and not self._hurt and self._holding[run_id] < room and not (answerer and answerer.waiting):
                    if chunk := self._shift.claim(run_id):
                        self._holding[run_id] += len(chunk.positions)
                        self._hurt += chunk.deaths >= _DEATHS_TO_SUSPECT
                        running.add(asyncio.create_task(self._do_chunk(run_id, chunk)))
                    else:
                        wait = _LOOK_SECONDS
                await asyncio.sleep(wait)
                for task in [task for task in running if task.done()]:
                    running.remove(task)
                    task.result()
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    def _goes_on(self, run_id: str) -> bool:
        return self._state == "open" and not self._is_halted(run_id)

    def _is_halted(self, run_id: str) -> bool:
        return (self._order.number, run_id) in self._worker.shunned

    async def _do_chunk(self, run_id: str, chunk: Chunk) -> None:
        if chunk.deaths < _DEATHS_TO_SUSPECT:
            finished = await self._do_items(run_id, chunk.status, chunk.positions)
        else:
            self._holding[run_id] -= len(chunk.positions)
            finished = await self._do_one_by_one(run_id, chunk)
            self._hurt -= 1
        if finished:
            self._shift.finish(chunk)

    async def _do_items(self, run_id: str, status: str, positions: list[int]) -> bool:
        """False where some are left for another worker."""
        left = len(positions)

        def on_done() -> None:
            nonlocal left
            left, self.done = left - 1, self.done + 1
            self._holding[run_id] -= 1

        items = Part(self._store, {run_id: positions}).unfinished(run_id, [status])
        answerer = self._answerers.get(run_id)
        pending = await work(items, answerer, self._scorer, self._journal, on_done, lambda: self._goes_on(run_id))
        await self._journal.saved()
        self._holding[run_id] -= left
        self._busy_at = monotonic()
        if pending and pending.halt:
            self.halts.setdefault(run_id, str(pending))
            self._worker.shunned.add((self._order.number, run_id))
        elif pending:
            self._store.set_stopped(run_id, str(pending))
        return not left or self._goes_on(run_id)

    async def _do_one_by_one(self, run_id: str, chunk: Chunk) -> bool:
        """Workers keep dying with this chunk. If one dies with a single case and nothing else, that is the cause."""
        positions = list(chunk.positions)
        if chunk.suspect is not None and not await self._convict(run_id, chunk):
            positions.remove(chunk.suspect)
        async with self._alone:
            while any(self._holding.values()):
                await asyncio.sleep(_TICK_SECONDS)
            for at, position in enumerate(positions):
                self._shift.narrow(chunk, positions[at:], position)
                self._holding[run_id] += 1
                if not await self._do_items(run_id, chunk.status, [position]):
                    self._shift.narrow(chunk, positions[at:], None)
                    return False
        return True

    async def _convict(self, run_id: str, chunk: Chunk) -> bool:
        """Fail the agent on the suspect. False where it had answered, so that the fault is not its own."""
        assert chunk.suspect is not None
        times = count(chunk.deaths, "time")
        for item in Part(self._store, {run_id: [chunk.suspect]}).unfinished(run_id, [chunk.status]):
            if item.answer and not item.answer.unfinished:
                self._store.set_stopped(run_id, f"Workers died {times} while the case '{item.case.id}' was judged")
                return False
            reason = f"Workers died {times} with this case, the last while the agent had no other."
            await self._journal.save_answer(item, Answer(agent_error=f"The agent killed its worker. {reason}"))
        return True
