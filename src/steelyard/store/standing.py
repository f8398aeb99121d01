"""What has been found out about a judge. It is kept by judge and rubric, so a change to either voids it."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import select

from steelyard.nouns.run import Run
from steelyard.store.schema import standing
from steelyard.store.store import Store
from steelyard.text.jsontext import digest, dumps, loads


def keep(store: Store, run: Run, kind: str, body: dict[str, Any]) -> None:
    row = {
        "scoring": digest(run.scoring()),
        "kind": kind,
        "created_at": datetime.now(UTC).isoformat(),
        "body": store.secrets.hide_json(dumps(body)),
    }
    with store.database.write() as connection:
        connection.execute(standing.insert(), row)


def history(store: Store, run: Run, kind: str, limit: int | None = None) -> list[dict[str, Any]]:
    """The latest first, each with its `created_at` as ISO text."""
    query = select(standing.c.created_at, standing.c.body).where(
        standing.c.scoring == digest(run.scoring()), standing.c.kind == kind
    )
    with store.database.read() as connection:
        rows = connection.execute(query.order_by(standing.c.number.desc()).limit(limit))
        return [{**loads(body), "created_at": created_at} for created_at, body in rows]


def set_accepted(store: Store, run: Run, *, accepted: bool) -> None:
    """Whether later runs of its version may be held against it."""
    keep(store, run, f"no regression {run.id}", {"held": accepted})


def is_accepted(store: Store, run: Run) -> bool:
    """One that was made with no gates is."""
    return all(last["held"] for last in history(store, run, f"no regression {run.id}", 1))
