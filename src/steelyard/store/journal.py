"""Writes results as they arrive, and finds replies that were already paid for.

All that is asked for in one turn of the event loop shares one transaction, which is what makes it
cheap to commit every reply before its place goes to the next request.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, bindparam, select

from steelyard.errors import InputError
from steelyard.nouns.answer import Answer
from steelyard.nouns.outcome import Outcome
from steelyard.nouns.run import Call, Item
from steelyard.nouns.verdict import Verdict
from steelyard.store.schema import answers, calls, items, texts, verdicts
from steelyard.store.store import Store
from steelyard.text.jsontext import digest, dumps

if TYPE_CHECKING:
    from steelyard.store.shifts import Shift

_ELSEWHERE_SECONDS = 0.2
_FIND = select(calls.c.key, calls.c.reply).where(calls.c.key.in_(bindparam("keys")), calls.c.problem.is_(None))
_SETTLE = items.update().where(items.c.run_id == bindparam("run"), items.c.position == bindparam("place"))


@dataclass
class _Batch:
    writes: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    replies: dict[str, str | None] = field(default_factory=dict)
    elsewhere: set[str] = field(default_factory=set)
    """Of the replies looked for, those that another worker is asking for."""
    asked: list[str] = field(default_factory=list)
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Journal:
    def __init__(self, store: Store, shift: "Shift | None" = None) -> None:
        """A worker gives its `shift`."""
        self._database, self._shift = store.database, shift
        self._hide, self._hide_json = store.secrets.hide, store.secrets.hide_json
        self._statements = {
            "texts": self._database.insert(texts),
            "calls": calls.insert(),
            "answers": self._database.insert(answers, replace=True),
            "verdicts": self._database.insert(verdicts, replace=True),
            "items": _SETTLE,
        }
        self._batch: _Batch | None = None
        self._error: InputError | None = None
        self._systems: dict[str, str] = {}
        self._asking: dict[str, asyncio.Event] = {}
        self.cost_usd: float | None = 0.0

    @asynccontextmanager
    async def reuse(self, key: str) -> AsyncIterator[str | None]:
        """Give the stored reply to a request, or None. Others with that request wait for the block's end."""
        while other := self._asking.get(key):
            await other.wait()
        self._asking[key] = asyncio.Event()
        try:
            yield await self._find(key)
        finally:
            self._asking.pop(key).set()
            if self._shift and not self._error:
                self._open().asked.append(key)

    async def save_call(self, call: Call) -> None:
        if call.system not in self._systems:
            self._systems[call.system] = digest(body := self._hide(call.system))
            self._add("texts", {"digest": self._systems[call.system], "body": body})
        self._add(
            "calls",
            {
                "run_id": call.run_id,
                "position": call.position,
                "role": call.role,
                "model": call.model,
                "key": call.key,
                "problem": call.problem and self._hide(call.problem),
                "input_tokens": call.input_tokens,
                "output_tokens": call.output_tokens,
                "cost_usd": call.cost_usd,
                "system_digest": self._systems[call.system],
                "reply": self._hide(call.reply),
                "prompt": self._hide(call.prompt),
            },
        )
        self.cost_usd = None if self.cost_usd is None or call.cost_usd is None else self.cost_usd + call.cost_usd
        await self.saved()

    async def save_answer(self, item: Item, answer: Answer) -> Answer:
        """Returns the answer as it is stored: with no key in it."""
        body = answer.compact()
        hidden = self._hide_json(body)
        self._add("answers", {"run_id": item.run_id, "position": item.position, "body": hidden})
        await self.saved()
        return answer if hidden == body else Answer.model_validate_json(hidden)

    def save_verdicts(self, item: Item, given: list[Verdict], outcome: Outcome) -> None:
        """Does not wait: if these are lost, the stored replies give them again for nothing."""
        for verdict in given:
            self._add(
                "verdicts",
                {
                    "run_id": item.run_id,
                    "position": item.position,
                    "name": verdict.name,
                    "status": verdict.status,
                    "score": verdict.score,
                    "call_key": verdict.call,
                    "explanation": self._hide(verdict.explanation),
                    "evidence": None if verdict.evidence is None else self._hide_json(dumps(verdict.evidence)),
                },
            )
        place = {"run": item.run_id, "place": item.position}
        self._add("items", {**place, "status": outcome.status, "overall": outcome.overall, "passed": outcome.passed})

    async def saved(self) -> None:
        """Wait until all that was given so far is committed."""
        await self._open().done.wait()
        self.check()

    def check(self) -> None:
        """Raises the fault that keeps results from being saved, so that no more are paid for."""
        if self._error:
            raise self._error

    def close(self) -> None:
        self._flush()
        self.check()

    async def _find(self, key: str) -> str | None:
        while True:
            batch = self._open()
            batch.replies[key] = None
            await self.saved()
            if batch.replies[key] is not None or key not in batch.elsewhere:
                return batch.replies[key]
            await asyncio.sleep(_ELSEWHERE_SECONDS)

    def _add(self, table: str, row: dict[str, Any]) -> None:
        self._open().writes.setdefault(table, []).append(row)

    def _open(self) -> _Batch:
        self.check()
        if self._batch is None:
            self._batch = _Batch()
            asyncio.get_running_loop().call_soon(self._flush)
        return self._batch

    def _flush(self) -> None:
        batch, self._batch = self._batch, None
        if batch is None:
            return
        try:
            if batch.writes or batch.replies or batch.asked:
                with self._database.write() if batch.writes or self._shift else self._database.read() as connection:
                    self._send(batch, connection)
        except Exception as error:
            self._error = error if isinstance(error, InputError) else InputError(f"Saving failed: {error!r}")
        finally:
            batch.done.set()

    def _send(self, batch: _Batch, connection: Connection) -> None:
        if self._shift:
            self._shift.check(connection)
        # In one order everywhere, so that two processes never wait for each other.
        batch.writes.get("texts", []).sort(key=lambda row: row["digest"])
        for table, statement in self._statements.items():
            if table in batch.writes:
                connection.execute(statement, batch.writes[table])
        if batch.replies:
            if self._shift:
                batch.elsewhere = batch.replies.keys() - self._shift.ask(connection, batch.replies)
            found = connection.execute(_FIND.order_by(calls.c.number), {"keys": list(batch.replies)})
            batch.replies.update({key: reply for key, reply in found})  # noqa: C416
        if self._shift and batch.asked:
            self._shift.asked(connection, batch.asked)
