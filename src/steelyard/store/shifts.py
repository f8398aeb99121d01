"""One worker's time on one order: the chunks that it holds, its requests in flight, and its part of the budget.

Every write checks that the shift still stands, so a worker that was taken for dead can change nothing.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, select

from steelyard.errors import InputError
from steelyard.store.database import take_turn
from steelyard.store.orders import LEASE_SECONDS, NOW, WORKING, Ending, Order, State, end_shift
from steelyard.store.schema import asking, chunks, orders, shifts
from steelyard.store.store import Store
from steelyard.text.jsontext import dumps, loads

# A machine that vanishes in the middle of a transaction would otherwise keep its locks for hours.
_LET_GO = func.set_config("idle_in_transaction_session_timeout", f"{LEASE_SECONDS}s", True)
_STANDS = (
    select(_LET_GO).where(shifts.c.number == bindparam("shift"), WORKING).with_for_update(key_share=True, read=True)
)


class Dismissed(InputError):
    """The shift went unheard for too long, and its chunks were given to others."""


@dataclass(frozen=True)
class Chunk:
    number: int
    status: str
    positions: list[int]
    deaths: int
    """How many workers died while they held it."""
    suspect: int | None
    """The position that was a worker's only work when it died."""


class Shift:
    def __init__(self, store: Store, order: Order, worker: str) -> None:
        self._database, self._hide, self.order = store.database, store.secrets.hide, order
        row = {"order_number": order.number, "worker": worker, "cost_usd": 0, "spent": 0, "set_aside": 0}
        begin = shifts.insert().values(**row, seen_at=NOW, state="working").returning(shifts.c.number)
        with self._database.write() as connection:
            self._number: int = connection.execute(begin).scalar_one()
        self._own = shifts.update().where(shifts.c.number == self._number)
        self._ask = self._database.insert(asking).returning(asking.c.key)

    def check(self, connection: Connection) -> None:
        """From here to the end of the transaction, nobody can end the shift."""
        if connection.scalar(_STANDS, {"shift": self._number}) is None:
            raise Dismissed(f"This worker went unheard for {LEASE_SECONDS} s, so its cases were given to others.")

    def beat(self, cost_usd: float | None) -> State:
        with self._writing() as connection:
            connection.execute(self._own.values(seen_at=NOW, cost_usd=cost_usd))
            query = select(orders.c.state).where(orders.c.number == self.order.number)
            state: State = connection.execute(query).scalar_one()
        return state

    def end(self, ending: Ending, problems: dict[str, str]) -> None:
        with self._database.write() as connection:
            end_shift(connection, self._number, ending, {run: self._hide(why) for run, why in problems.items()})

    # Chunks

    def claim(self, run_id: str) -> Chunk | None:
        free = select(chunks.c.number).where(
            chunks.c.order_number == self.order.number, chunks.c.run_id == run_id, chunks.c.shift_number.is_(None)
        )
        first = free.order_by(chunks.c.number).limit(1).with_for_update(skip_locked=True).scalar_subquery()
        taken = chunks.update().where(chunks.c.number == first).values(shift_number=self._number).returning(chunks)
        with self._writing() as connection:
            row = connection.execute(taken).first()
        return Chunk(row.number, row.status, loads(row.positions), row.deaths, row.suspect) if row else None

    def narrow(self, chunk: Chunk, positions: list[int], suspect: int | None) -> None:
        """Say what is left of a chunk, and which one case is about to be tried."""
        changes = {"positions": dumps(positions), "size": len(positions), "suspect": suspect}
        with self._writing() as connection:
            connection.execute(chunks.update().where(chunks.c.number == chunk.number).values(changes))

    def finish(self, chunk: Chunk) -> None:
        with self._writing() as connection:
            connection.execute(chunks.delete().where(chunks.c.number == chunk.number))

    # Requests

    def ask(self, connection: Connection, keys: Collection[str]) -> set[str]:
        """Returns the keys that are now this shift's to ask. The others are in flight elsewhere."""
        # In one order everywhere, so that two workers never wait for each other.
        return set(connection.scalars(self._ask, [{"key": key, "shift_number": self._number} for key in sorted(keys)]))

    def asked(self, connection: Connection, keys: Collection[str]) -> None:
        connection.execute(asking.delete().where(asking.c.key.in_(keys), asking.c.shift_number == self._number))

    # The budget

    def set_aside(self, own: float, share: Callable[[float, float], float | None]) -> float | None:
        """`share` is told what all workers have spent and set aside, and says how much more to add to `own`."""
        totals = select(func.sum(shifts.c.spent), func.sum(shifts.c.set_aside))
        with self._writing() as connection:
            take_turn(connection, f"budget {self.order.number}")
            spent, aside = connection.execute(totals.where(shifts.c.order_number == self.order.number)).one()
            if (amount := share(self.order.spent_before + spent, aside)) is not None:
                connection.execute(self._own.values(set_aside=own + amount))
        return amount

    def settle(self, own: float, cost: float) -> None:
        with self._writing() as connection:
            connection.execute(self._own.values(set_aside=own, spent=shifts.c.spent + cost))

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with self._database.write() as connection:
            self.check(connection)
            yield connection
