"""Cited pages as they were last read."""

from time import time

from sqlalchemy import select

from steelyard.store.schema import pages
from steelyard.store.store import Store


def find(store: Store, key: str) -> tuple[str, str | None, float] | None:
    """A page's text, its problem, and the seconds since it was read."""
    with store.database.read() as connection:
        row = connection.execute(select(pages).where(pages.c.key == key)).first()
    return (row.body, row.problem, time() - row.read_at) if row else None


def keep(store: Store, key: str, text: str, problem: str | None) -> None:
    with store.database.write() as connection:
        row = {"key": key, "read_at": time(), "problem": problem, "body": text}
        connection.execute(store.database.insert(pages, replace=True), row)
