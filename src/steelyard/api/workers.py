"""Workers, and the runs that were handed to them."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Unpack

from steelyard.analysis.evaluation import evaluation
from steelyard.analysis.gates.results import GatedEvaluation
from steelyard.analysis.results import Evaluation
from steelyard.analysis.summary import summary_of
from steelyard.api.bridges import blocking
from steelyard.api.ci import check_files
from steelyard.api.finding import RunRef, find, open_store
from steelyard.api.running import conclude
from steelyard.engine.options import BuildFiles, Listeners, notifier
from steelyard.engine.workers.brief import Brief
from steelyard.engine.workers.following import Follower
from steelyard.engine.workers.handing import CANCELLED, going_on
from steelyard.errors import InputError
from steelyard.files.environment import load_environment
from steelyard.nouns.run import Run
from steelyard.processes.threads import in_thread
from steelyard.store import activity, orders
from steelyard.store.orders import Order
from steelyard.store.store import Store
from steelyard.text.phrases import print_note


def worker(broker: str, *, slots: int | None = None, on_note: Callable[[str], None] | None = None) -> None:
    """Work on the runs that are handed to this broker, until a signal ends the process.

    `slots` is how many cases each agent is given at once here, in place of its `concurrency`.
    """
    load_environment()
    if slots is not None and not 1 <= slots <= 4096:
        raise InputError(f"--slots is a number from 1 to 4096, and not {slots}.")
    from steelyard.engine.workers.process import serve

    serve(broker, slots, on_note or print_note, summary_of)


@blocking
async def attach(run: RunRef, **options: Unpack[BuildFiles]) -> GatedEvaluation:
    """Wait for workers to finish a run, with those that were handed over beside it, and apply their gates."""
    note = notifier(options)
    with open_store() as store:
        order = _order_of(store, run)
        first = store.find(order.run_ids[0])
        check_files(options, first.eval_file, first.suite.path)
        follower = Follower(store, order, note, options.get("on_progress"))
        follower.handed = follower.total
        try:
            await follower.wait()
        except asyncio.CancelledError:
            note(going_on(order))
            raise
        brief = Brief.model_validate_json(order.brief)
        return await in_thread(lambda: conclude(store, _runs(store, order), brief.gates, Path(brief.folder), options))


@blocking
async def cancel(run: RunRef, **options: Unpack[Listeners]) -> Evaluation:
    """Stop the workers on a run, and on those that were handed over beside it. What is finished is kept."""
    with open_store() as store:
        order = _order_of(store, run)
        follower = Follower(store, order, notifier(options), None)
        if (
            order.state == "closed"
            and not orders.has_chunks(store, order)
            and activity.active(store) & {*order.run_ids}
        ):
            raise InputError(f"No worker is on run {order.run_ids[0]} now. Ctrl-C stops the command that runs it.")
        if order.state != "closed":
            for run_id in order.run_ids:
                store.set_stopped(run_id, CANCELLED)
        orders.stop(store, order, "closed")
        await follower.wait()
        return await in_thread(lambda: evaluation(store, _runs(store, order)))


def _order_of(store: Store, reference: RunRef) -> Order:
    run = find(store, reference)
    if order := orders.of_run(store, run.id):
        return order
    raise InputError(
        f"Run {run.id} of '{run.name}' was not handed to workers. `steelyard show {run.id}` shows it, "
        "and Ctrl-C stops the command that runs it."
    )


def _runs(store: Store, order: Order) -> list[Run]:
    return [store.find(run_id) for run_id in order.run_ids]
