"""Hands what is left of runs to workers, and takes it back."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from itertools import chain, count, zip_longest

from steelyard.batching import in_batches
from steelyard.engine.options import Listeners
from steelyard.engine.rounds import Finish
from steelyard.engine.workers.brief import Brief, release
from steelyard.engine.workers.broker import celery_app, check_servers, ring
from steelyard.engine.workers.following import Follower
from steelyard.errors import InputError
from steelyard.nouns.run import Run
from steelyard.processes.threads import in_thread
from steelyard.runtime import Runtime
from steelyard.spending import Budget
from steelyard.store import orders
from steelyard.store.orders import Order
from steelyard.store.parts import Part, positions_with
from steelyard.store.store import UNFINISHED, Store
from steelyard.text.secrets import public_url

# Small enough to share out evenly, and large enough to cost the database little.
_CHUNKS_A_RUN, _FEWEST_CHUNKS, _LARGEST_CHUNK = 500, 64, 100
_RECORDED_CHUNK = 16
# It divides each size at which a cascade looks at its sample, so no chunk waits for answers of its own.
_SAMPLE_CHUNK = 10
CANCELLED = "The run was cancelled"


@asynccontextmanager
async def handed_over(
    runs: Sequence[Run], brief: Brief, broker: str, runtime: Runtime, options: Listeners
) -> AsyncIterator[Finish]:
    store, budget, run_ids = runtime.store, runtime.budget, [run.id for run in runs]
    ceiling, spent = (budget.ceiling, budget.spent) if budget else (None, 0)
    order = orders.place(store, run_ids, release(), brief.text(), ceiling, spent)
    follower = Follower(store, order, runtime.note, options.get("on_progress"))
    follower.on_standstill, rounds = lambda: check_servers(broker, store), count()

    async def finish(part: Part | Store) -> bool:
        round = next(rounds)
        by_run = [_chunks(part, run, brief) for run in runs]
        mixed = (chunk for level in zip_longest(*by_run) for chunk in level if chunk)
        handed = await in_thread(lambda: orders.add_chunks(store, order, round, mixed))
        follower.handed += handed
        if handed:
            await in_thread(lambda: ring(celery_app(broker), order.number))
        return await follower.wait(round) and not any(map(store.stopped, run_ids))

    runtime.note(
        f"Handed to the workers at {public_url(broker)}: {', '.join(f'{run.name} ({run.id})' for run in runs)}"
    )
    try:
        yield finish
    except asyncio.CancelledError:
        runtime.note(going_on(order))
        raise
    if follower.left_alone:
        runtime.note(going_on(order, "Workers that start will take it up."))
    else:
        orders.stop(store, order, "closed")


def going_on(order: Order, lead: str = "The run stays with the workers.") -> str:
    run_id = order.run_ids[0]
    return f"{lead} To follow the run: steelyard attach {run_id}. To stop it: steelyard cancel {run_id}."


async def take_back(run_ids: Sequence[str], runtime: Runtime) -> None:
    """End any earlier order for these runs. Cases that were begun are finished first, so none is paid for twice."""
    store, note = runtime.store, runtime.note
    earlier = {order.number: order for run_id in run_ids if (order := orders.of_run(store, run_id))}
    for order in earlier.values():
        follower = Follower(store, order, note, None)
        follower.tells_problems = False  # They are of the past, and may be mended.
        outlook = await follower.look()
        if outlook.left and outlook.state == "open":
            if outlook.working and not runtime.hands_over:
                raise InputError(going_on(order, f"Workers are working on run {order.run_ids[0]}."))
            if outlook.working:
                note("Workers are still on it. They finish the cases that they have begun, and then take up the rest.")
            if runtime.hands_over and runtime.budget is None and order.budget is not None:
                runtime.budget = Budget(order.budget)
                note(f"The budget of ${order.budget:g} still holds. --budget changes it.")
            for run_id in sorted(set(order.run_ids) - set(run_ids)):
                store.set_stopped(run_id, "It was left out when the runs beside it were resumed")
                note(f"Run {run_id} was handed over with it, and stops here unless it is resumed too.")
        if order.budget is not None and runtime.budget is None:
            note(f"The budget of ${order.budget:g} no longer holds. --budget sets one.")
        orders.stop(store, order, "draining")
        await follower.wait()
        orders.stop(store, order, "closed")


def _chunks(part: Part | Store, run: Run, brief: Brief) -> Iterator[tuple[str, str, list[int]]]:
    store = part.store if isinstance(part, Part) else part
    agent = brief.agents.get(run.name)
    items, usual = part.count_items(run.id), agent.concurrency if agent else _RECORDED_CHUNK
    size = min(max(items // _CHUNKS_A_RUN, usual), _LARGEST_CHUNK, items // _FEWEST_CHUNKS + 1)
    drawn = [] if isinstance(part, Part) else store.drawn(run)
    sampled = set(drawn)
    # A chunk that is given out again takes only what still has its status, so no failed verdict is tried twice.
    for status in UNFINISHED:
        rest = positions_with(store, run.id, status, part.positions[run.id] if isinstance(part, Part) else None)
        for positions in chain(
            in_batches(positions_with(store, run.id, status, drawn), _SAMPLE_CHUNK),
            in_batches((position for position in rest if position not in sampled), size),
        ):
            yield run.id, status, positions
