"""The worker's process: Celery wakes it, and it takes turns at orders until none has work for it."""

import asyncio
import logging
import mmap
import secrets
import socket
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any

from steelyard.engine.workers.brief import release
from steelyard.engine.workers.broker import TASK, celery_app, check_servers, logged_in, ring
from steelyard.engine.workers.starting import Unfit
from steelyard.engine.workers.turn import Turn, Worker
from steelyard.errors import InputError
from steelyard.nouns.run import Run
from steelyard.store import activity, orders
from steelyard.store.database import StoreDown
from steelyard.store.orders import STATES, Ending, Order
from steelyard.store.shifts import Dismissed, Shift
from steelyard.store.store import Store
from steelyard.text.phrases import count
from steelyard.text.secrets import public_url

SumUp = Callable[[Store, Run], object]

_RING_SECONDS = 2


def serve(broker: str, slots: int | None, note: Callable[[str], None], sum_up: SumUp) -> None:
    """Until a signal ends it. `sum_up` is given each run that is finished with nobody following it."""
    with Store() as store:
        check_servers(broker, store)
    from celery import bootsteps, exceptions, signals
    from celery.worker import state as celery_state

    app, hide = celery_app(broker), store.secrets.hide
    # The one byte that the process which gets the signal shares with the one that works.
    told = mmap.mmap(-1, 1)
    name = f"{socket.gethostname()}-{secrets.token_hex(2)}"
    worker = Worker(name, logged_in(broker), slots, lambda text: note(hide(text)), lambda: STATES[told[0]])
    turns = _Turns(worker, app, sum_up)

    @app.task(name=TASK, shared=False)  # type: ignore[untyped-decorator]
    def take_turns(order: int | None) -> None:
        turns.take(order)

    def ring_if_idle() -> None:
        if not celery_state.reserved_requests:
            ring(app, None)

    def on_ready(sender: Any, **_: Any) -> None:
        worker.note(f"Worker {name} is ready: steelyard {release()}, {store.database.name}, {public_url(broker)}")

    def on_stop(sig: str, **_: Any) -> None:
        told[0] = STATES.index("draining" if sig == "SIGTERM" and not told[0] else "closed")

    class Ringer(bootsteps.StartStopStep):  # type: ignore[misc]
        """Part of Celery's consumer, so that it starts again with each new connection."""

        def start(self, consumer: Any) -> None:
            ring_if_idle()
            self.timer = consumer.timer.call_repeatedly(_RING_SECONDS, ring_if_idle)

        def stop(self, consumer: Any) -> None:
            if timer := getattr(self, "timer", None):
                timer.cancel()

    # Its advice for a worker that runs as root names an option that this command does not have.
    warnings.filterwarnings("ignore", category=exceptions.SecurityWarning)
    # It warns of a lost connection, which is told in plainer words anyway.
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    # Now, so that no run waits for them.
    for module in ("aiohttp", "genai_prices"):
        import_module(module)
    release()  # now, while the files are those that were loaded
    app.steps["consumer"].add(Ringer)
    signals.worker_ready.connect(on_ready, weak=False)
    signals.worker_shutting_down.connect(on_stop, weak=False)
    # In a child process, a case that kills it leaves the worker standing. Forking is safe only on Linux.
    pool = "prefork" if sys.platform == "linux" else "solo"
    quietly = {"quiet": True, "redirect_stdouts": False, "loglevel": "ERROR"}
    alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    app.Worker(hostname=name, pool=pool, concurrency=1, **quietly, **alone).start()


class _Turns:
    def __init__(self, worker: Worker, app: Any, sum_up: SumUp) -> None:
        self._worker, self._app, self._sum_up = worker, app, sum_up
        self._said: str | None = None

    @cached_property
    def _store(self) -> Store:
        """Opened by the process that uses it."""
        store = Store()
        store.secrets.add_from_url(self._worker.broker)
        return store

    def take(self, rung_for: int | None) -> None:
        try:
            orders.bury(self._store, self._worker.name)
            if rung_for is not None and orders.numbered(self._store, rung_for) is None:
                self._worker.note("It was called to a run that is not in its store. Is STEELYARD_DB the same for all?")
            last = None
            while self._worker.state() == "open" and (wanting := orders.wanting(self._store, self._worker.shunned)):
                # The fewest workers first; of equals, not the one that it has just made way for.
                order, _ = min(wanting, key=lambda each: (each[1], each[0].number == last))
                if last is None:
                    ring(self._app, order.number)
                self._take_turn(order)
                last = order.number
            self._said = None
        except InputError as error:
            if str(error) != self._said:
                self._said = str(error)
                self._worker.note(str(error))

    def _take_turn(self, order: Order) -> None:
        worker, store = self._worker, self._store
        runs = [store.find(run_id) for run_id in order.run_ids]
        names = ", ".join(f"{run.name} ({run.id})" for run in runs)
        shift = Shift(store, order, worker.name)
        turn = Turn(worker, store, shift)
        ending: Ending = "left"
        problems = turn.halts
        worker.note(f"Working on {names}")
        try:
            asyncio.run(turn.take())
        except (StoreDown, Dismissed) as error:
            worker.note(str(error))
        except Exception as error:
            if not isinstance(error, InputError):
                worker.note(traceback.format_exc())
            ending = "unfit" if isinstance(error, Unfit) else "left"
            problems = dict.fromkeys(order.run_ids, str(error) or repr(error))
        worker.shunned |= {(order.number, run_id) for run_id in problems}
        for reason in dict.fromkeys(problems.values()):
            worker.note(f"This worker {'takes no part' if ending == 'unfit' else 'stopped'}: {reason.rstrip('.')}.")
        self._end(shift, ending, problems)
        if ending == "left":
            worker.note(f"Did {count(turn.done, 'case')} of {names}")
        if ending == "left" and problems and not orders.outlook(store, order).working:
            for run_id, reason in problems.items():
                store.set_stopped(run_id, reason)
        if turn.done and not orders.has_chunks(store, order) and activity.active(store).isdisjoint(order.run_ids):
            for run in runs:
                self._sum_up(store, store.find(run.id))

    def _end(self, shift: Shift, ending: Ending, problems: dict[str, str]) -> None:
        """Waits for the store, since a shift that is not ended counts against its cases as a death."""
        while True:
            try:
                return shift.end(ending, problems)
            except StoreDown:
                if self._worker.state() != "open":
                    raise
                time.sleep(0.5)
