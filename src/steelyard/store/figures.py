"""What is slow to work out from a run's verdicts, kept beside them. It can always be worked out again."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import func, select

from steelyard.errors import InputError
from steelyard.store import activity
from steelyard.store.schema import calls, figures, items, means
from steelyard.store.store import Store
from steelyard.text.jsontext import digest

# Raise it when a figure is worked out or packed in another way.
_METHOD = 2


def statuses(store: Store, run_id: str) -> Counter[str]:
    query = select(items.c.status, func.count()).where(items.c.run_id == run_id).group_by(items.c.status)
    with store.database.read() as connection:
        return Counter({status: number for status, number in connection.execute(query)})  # noqa: C416


def stamp(store: Store, run_id: str) -> str:
    """It changes as work on the run goes on. Take it before reading what it is to stand for."""
    with store.database.read() as connection:
        made = connection.scalar(select(func.count()).where(calls.c.run_id == run_id))
    return digest([_METHOD, sys.byteorder, made, statuses(store, run_id)])


def kept(store: Store, run_id: str, kind: str, at: str) -> bytes | None:
    query = select(figures.c.body).where(figures.c.run_id == run_id, figures.c.kind == kind, figures.c.stamp == at)
    with store.database.read() as connection:
        body: bytes | None = connection.scalar(query)
    return body


def keep(store: Store, run_id: str, kind: str, at: str, body: bytes, of_means: Sequence[dict[str, Any]] = ()) -> None:
    if run_id in activity.active(store):
        return
    # A store that is full or read-only can still be read.
    with suppress(InputError), store.database.write() as connection:
        row = {"run_id": run_id, "kind": kind, "stamp": at, "body": body}
        connection.execute(store.database.insert(figures, replace=True), row)
        if of_means:
            rows = [{"run_id": run_id, **mean} for mean in of_means]
            connection.execute(store.database.insert(means, replace=True), rows)
