"""Starts an order's agents and judges on a worker, and makes sure that they are those that its runs were made with."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from steelyard.agents.user import SimulatedUser
from steelyard.engine import plan
from steelyard.engine.evalfile import Eval
from steelyard.engine.scorer import Scorer
from steelyard.engine.suitekeys import unlock
from steelyard.engine.work import Answerer
from steelyard.engine.workers.brief import Brief, release, scoring_files
from steelyard.engine.workers.trial import OnTrial
from steelyard.engine.working import start_answerer
from steelyard.errors import InputError
from steelyard.nouns.run import Run
from steelyard.runtime import Runtime
from steelyard.store import orders
from steelyard.store.database import StoreDown
from steelyard.store.orders import Order
from steelyard.store.shifts import Dismissed
from steelyard.store.store import Store

_FALSE_STARTS = 3


class Unfit(InputError):
    """This worker cannot do the order as it was given."""


def read_order(store: Store, order: Order, worker: str, slots: int | None) -> tuple[Brief, Eval]:
    if order.release != release():
        raise Unfit(f"it has steelyard {release()}, and the run was made with {order.release}")
    if orders.false_starts(store, order, worker) >= _FALSE_STARTS:
        raise Unfit(f"it died {_FALSE_STARTS} times while starting the agents and the judge. It may need more memory")
    brief = Brief.model_validate_json(order.brief)
    with _as_unfit():
        return brief, brief.eval(slots)


async def start(brief: Brief, eval: Eval, runs: Sequence[Run], runtime: Runtime) -> tuple[dict[str, Answerer], Scorer]:
    """The answerers are by run."""
    with _as_unfit():
        user = SimulatedUser(eval.file.user, runtime) if eval.file.user and eval.agents else None
        live = (run for run in runs if run.name in eval.agents)
        answerers = {run.id: await start_answerer(run.name, eval, user, runtime) for run in live}
        scorer = await Scorer.start(eval, brief.case_checks, runtime)
        for run in runs:
            unlock(run, answerers.get(run.id), runtime.secrets)
    for answerer in answerers.values():
        answerer.agent = OnTrial(answerer.agent)
    for name, own in scoring_files(eval, scorer).items():
        if own != brief.files[name]:
            raise Unfit(f"it has another version of {name}")
    for run in runs:
        own_parts = {"agent": _agent(run, answerers.get(run.id)), **scorer.snapshot()}
        if changed := plan.changes(run, runtime.store.as_stored(run.model_copy(update=own_parts))):
            raise Unfit(
                f"its {' and '.join(changed)} would not be those of '{run.name}'. It needs the same plugins, "
                "files beside the eval, and addresses in its environment"
            )
    return answerers, scorer


def _agent(run: Run, answerer: Answerer | None) -> dict[str, object]:
    """This worker's, under the run's names for its files: where they are has no bearing, if they are the same."""
    if answerer is None:
        return run.agent
    theirs, ours = run.agent["code"], answerer.agent.code
    if sorted(theirs.values()) != sorted(ours.values()):
        names = sorted(name for name in theirs.keys() | ours.keys() if theirs.get(name) != ours.get(name))
        raise Unfit(f"it has another version of the code of '{run.name}' ({', '.join(names)})")
    return answerer.snapshot() | {"code": theirs}


@contextmanager
def _as_unfit() -> Iterator[None]:
    try:
        yield
    except (StoreDown, Dismissed):
        raise
    except InputError as error:
        raise Unfit(str(error)) from None
