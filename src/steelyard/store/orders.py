"""Work that is handed to workers: an order for some runs, in chunks. It needs PostgreSQL.

A worker holds chunks for as long as its shift is heard from. All times are the database's, so no clocks need agree.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, Connection, Double, and_, cast, exists, func, literal, select, text

from steelyard.batching import in_batches
from steelyard.store.schema import asking, chunks, orders, shifts
from steelyard.store.store import Store
from steelyard.text.jsontext import dumps, loads

State = Literal["open", "draining", "closed"]
"""While it is draining, cases that were begun are finished. Once it is closed, they are dropped."""
STATES: tuple[State, ...] = get_args(State)
Ending = Literal["left", "unfit", "dead"]
_DIED_EMPTY_HANDED = "dead, with no chunk"

LEASE_SECONDS = 15
NOW = cast(func.extract("epoch", func.clock_timestamp()), Double)
WORKING = shifts.c.state == "working"
_LIVE = and_(WORKING, shifts.c.seen_at > NOW - LEASE_SECONDS)
_FREE = chunks.c.shift_number.is_(None)
# A worker that vanishes in the middle of a pipeline keeps its shift locked, and no timeout of the server's ends that.
_HANG_UP = text(f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND wait_event_type = 'Client'
        AND state_change < clock_timestamp() - interval '{LEASE_SECONDS} seconds'
        AND pid IN (
            SELECT pid FROM pg_locks
            WHERE relation = '{shifts.name}'::regclass AND mode IN ('RowShareLock', 'RowExclusiveLock')
        )
""")


@dataclass(frozen=True)
class Order:
    number: int
    run_ids: list[str]
    release: str
    brief: str
    budget: float | None
    spent_before: float
    state: State


@dataclass(frozen=True)
class Problem:
    worker: str
    run_id: str
    reason: str
    unfit: bool
    """The worker could not begin. Otherwise it began, and was halted."""


@dataclass(frozen=True)
class Outlook:
    state: State
    left: dict[int, int]
    """How many items each round has that are not done."""
    working: int
    elsewhere: int
    """Workers on other orders, who will come round to this one."""
    problems: list[Problem]
    cost_usd: float | None


def place(store: Store, run_ids: list[str], release: str, brief: str, budget: float | None, spent: float) -> Order:
    row = {"run_ids": dumps(run_ids), "release": release, "brief": brief, "budget": budget, "spent_before": spent}
    with store.database.write() as connection:
        number = connection.scalar(orders.insert().values(**row, state="open").returning(orders.c.number))
    assert number
    return Order(number, run_ids, release, brief, budget, spent, "open")


def add_chunks(store: Store, order: Order, round: int, given: Iterable[tuple[str, str, Sequence[int]]]) -> int:
    """Each is a run, a status and positions. Returns the number of items: none, if the order was stopped."""
    shared, total = {"order_number": order.number, "round": round, "deaths": 0}, 0
    with store.database.write() as connection:
        if not _is_open(connection, order.number):
            return 0
        for page in in_batches(given, 1000):
            rows = [
                {**shared, "run_id": run_id, "status": status, "positions": dumps(positions), "size": len(positions)}
                for run_id, status, positions in page
            ]
            connection.execute(chunks.insert(), rows)
            total += sum(len(positions) for *_, positions in page)
    return total


def of_run(store: Store, run_id: str) -> Order | None:
    """The latest order that this run was in."""
    return None if store.database.is_sqlite else _latest(store, orders.c.run_ids.contains(dumps(run_id)))


def numbered(store: Store, number: int) -> Order | None:
    return _latest(store, orders.c.number == number)


def stop(store: Store, order: Order, state: State) -> None:
    """No more of it is given out."""
    with store.database.write() as connection:
        still = and_(orders.c.number == order.number, orders.c.state != "closed")
        connection.execute(orders.update().where(still).values(state=state))
        connection.execute(chunks.delete().where(chunks.c.order_number == order.number, _FREE))


def outlook(store: Store, order: Order) -> Outlook:
    ours = shifts.c.order_number == order.number
    left = select(chunks.c.round, func.sum(chunks.c.size)).where(chunks.c.order_number == order.number)
    troubled = select(shifts.c.worker).where(ours, shifts.c.problems.is_not(None))
    with store.database.read() as connection:
        state = connection.execute(select(orders.c.state).where(orders.c.number == order.number)).scalar_one()
        rounds = {round: int(size) for round, size in connection.execute(left.group_by(chunks.c.round))}
        rows = connection.execute(select(shifts, _LIVE.label("live")).where(ours).order_by(shifts.c.number)).all()
        elsewhere = connection.scalar(select(func.count()).where(_LIVE, ~ours, shifts.c.worker.not_in(troubled)))
    problems = [
        Problem(row.worker, run_id, reason, row.state == "unfit")
        for row in rows
        for run_id, reason in loads(row.problems or "{}").items()
    ]
    costs = [row.cost_usd for row in rows]
    working = sum(row.live for row in rows)
    return Outlook(state, rounds, working, elsewhere or 0, problems, None if None in costs else sum(costs))


def wanting(store: Store, shunned: Collection[tuple[int, str]]) -> list[tuple[Order, int]]:
    """The orders with chunks to give out, each with its number of workers, the fewest first.

    `shunned` are pairs of an order's number and a run in it that do not count.
    """
    workers = select(func.count()).where(WORKING, shifts.c.order_number == orders.c.number).scalar_subquery()
    unfinished = exists().where(chunks.c.order_number == orders.c.number)
    query = select(workers, orders).where(orders.c.state == "open", unfinished).order_by(workers, orders.c.number)
    found = []
    with store.database.read() as connection:
        for at_it, *fields in connection.execute(query).all():
            order = _order(*fields)
            wanted = [run_id for run_id in order.run_ids if (order.number, run_id) not in shunned]
            free = exists().where(chunks.c.order_number == order.number, chunks.c.run_id.in_(wanted), _FREE)
            if connection.scalar(select(free)):
                found.append((order, at_it))
    return found


def has_chunks(store: Store, order: Order) -> bool:
    with store.database.read() as connection:
        return bool(connection.scalar(select(exists().where(chunks.c.order_number == order.number))))


def being_worked_on(store: Store) -> set[str]:
    if store.database.is_sqlite:
        return set()
    held = select(chunks.c.run_id).join(shifts, shifts.c.number == chunks.c.shift_number).where(_LIVE)
    with store.database.read() as connection:
        return set(connection.scalars(held.distinct()))


def bury(store: Store, worker: str | None = None) -> None:
    """End the shifts that have gone silent, and any of this worker's, which knows that it has none."""
    # Nobody could be heard from while the server was down.
    up_since = cast(func.extract("epoch", func.pg_postmaster_start_time()), Double)
    silent = func.greatest(shifts.c.seen_at, up_since) < NOW - LEASE_SECONDS
    dead = select(shifts.c.number).where(WORKING, silent | (shifts.c.worker == worker if worker else literal(False)))
    with store.database.write() as connection:
        if connection.scalar(dead.limit(1)) is None:
            return
        connection.execute(_HANG_UP)
        for number in connection.scalars(dead.with_for_update(skip_locked=True)).all():
            end_shift(connection, number, "dead")


def end_shift(connection: Connection, number: int, ending: Ending, problems: dict[str, str] | None = None) -> None:
    """Its chunks are given out again. What it had set aside counts as spent, since those requests may be billed."""
    changes = {"state": ending, "problems": dumps(problems) if problems else None, "set_aside": 0}
    ended = shifts.update().where(shifts.c.number == number, WORKING).returning(shifts.c.order_number)
    order = connection.scalar(ended.values(**changes, spent=shifts.c.spent + shifts.c.set_aside))
    if order is None:
        return
    connection.execute(asking.delete().where(asking.c.shift_number == number))
    held = chunks.c.shift_number == number
    blame = {"deaths": chunks.c.deaths + 1} if ending == "dead" else {"suspect": None}
    freed = chunks.update().where(held).values(shift_number=None, **blame)
    given_up = connection.execute(freed if _is_open(connection, order) else chunks.delete().where(held)).rowcount
    if ending == "dead" and not given_up:
        connection.execute(shifts.update().where(shifts.c.number == number).values(state=_DIED_EMPTY_HANDED))


def false_starts(store: Store, order: Order, worker: str) -> int:
    """How often this worker has died on this order with no case to blame."""
    own = shifts.c.order_number == order.number, shifts.c.worker == worker, shifts.c.state == _DIED_EMPTY_HANDED
    with store.database.read() as connection:
        return connection.scalar(select(func.count()).where(*own)) or 0


def _is_open(connection: Connection, number: int) -> bool:
    """It stays so until the transaction ends, so that no chunk comes free behind the back of `stop`."""
    state = select(orders.c.state).where(orders.c.number == number).with_for_update(read=True)
    return bool(connection.scalar(state) == "open")


def _latest(store: Store, condition: ColumnElement[bool]) -> Order | None:
    with store.database.read() as connection:
        row = connection.execute(select(orders).where(condition).order_by(orders.c.number.desc()).limit(1)).first()
    return _order(*row) if row else None


def _order(number: int, run_ids: str, *rest: Any) -> Order:
    return Order(number, loads(run_ids), *rest)
