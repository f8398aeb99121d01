"""The gold set: one label for each answer, dimension and rater."""

from collections.abc import Iterable

from sqlalchemy import select

from steelyard.nouns.label import Label
from steelyard.store.schema import labels
from steelyard.store.store import Store


def keep(store: Store, given: Iterable[Label]) -> None:
    """All or nothing. A label that is given again replaces the earlier one."""
    rows = {
        label.key(): {
            "key": label.key(),
            "answer_key": label.answer_key,
            "dimension": label.dimension,
            "rater": label.rater,
            "score": label.score,
            "body": store.secrets.hide(label.compact()),
        }
        for label in given
    }
    if rows:
        with store.database.write() as connection:
            connection.execute(store.database.insert(labels, replace=True), list(rows.values()))


def drop(store: Store, given: Iterable[Label]) -> None:
    with store.database.write() as connection:
        connection.execute(labels.delete().where(labels.c.key.in_([label.key() for label in given])))


def by_answer(store: Store) -> dict[str, list[Label]]:
    """All labels under their answer keys, in the order of their raters' names."""
    query = select(labels.c.body).order_by(labels.c.rater, labels.c.key)
    found: dict[str, list[Label]] = {}
    with store.database.read() as connection:
        for body in connection.scalars(query):
            label = Label.model_validate_json(body)
            found.setdefault(label.answer_key, []).append(label)
    return found
