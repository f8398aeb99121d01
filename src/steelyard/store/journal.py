"""Writes results as they arrive, and finds replies that were already paid for.

All that is asked for in one turn of the event loop shares one transaction, which is what makes it
cheap to commit every reply before its place goes to the next request.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import bindparam, select

from steelyard.errors import InputError
from steelyard.nouns.answer import Answer
from steelyard.nouns.outcome import Outcome
from steelyard.nouns.run import Call, Item
from steelyard.nouns.verdict import Verdict
from steelyard.store.schema import answers, calls, items, texts, verdicts
from steelyard.store.store import Store
from steelyard.text.jsontext import digest, dumps

_FIND = select(calls.c.key, calls.c.reply).where(calls.c.key.in_(bindparam("keys")), calls.c.problem.is_(None))
_SETTLE = items.update().where(items.c.run_id == bindparam("run"), items.c.position == bindparam("place"))


@dataclass
class _Batch:
    writes: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    replies: dict[str, str | None] = field(default_factory=dict)
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Journal:
    def __init__(self, store: Store) -> None:
        self._database = store.database
        self._hide = store.secrets.hide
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
            batch = self._open()
            batch.replies[key] = None
            await self._saved()
            yield batch.replies[key]
        finally:
            self._asking.pop(key).set()

    async def save_call(self, call: Call) -> None:
        if call.system not in self._systems:
            self._systems[call.system] = digest(call.system)
            self._add("texts", {"digest": self._systems[call.system], "body": self._hide(call.system)})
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
        await self._saved()

    async def save_answer(self, item: Item, answer: Answer) -> Answer:
        """Returns the answer as it is stored: with no key in it."""
        body = answer.compact()
        hidden = self._hide(body)
        self._add("answers", {"run_id": item.run_id, "position": item.position, "body": hidden})
        await self._saved()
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
                    "evidence": None if verdict.evidence is None else self._hide(dumps(verdict.evidence)),
                },
            )
        place = {"run": item.run_id, "place": item.position}
        self._add("items", {**place, "status": outcome.status, "overall": outcome.overall, "passed": outcome.passed})

    def close(self) -> None:
        self._flush()
        if self._error:
            raise self._error

    def _add(self, table: str, row: dict[str, Any]) -> None:
        self._open().writes.setdefault(table, []).append(row)

    def _open(self) -> _Batch:
        if self._error:
            raise self._error
        if self._batch is None:
            self._batch = _Batch()
            asyncio.get_running_loop().call_soon(self._flush)
        return self._batch

    async def _saved(self) -> None:
        await self._open().done.wait()
        if self._error:
            raise self._error

    def _flush(self) -> None:
        batch, self._batch = self._batch, None
        if batch is None:
            return
        try:
            with self._database.write() if batch.writes else self._database.read() as connection:
                for table, statement in self._statements.items():
                    if table in batch.writes:
                        connection.execute(statement, batch.writes[table])
                if batch.replies:
                    found = connection.execute(_FIND.order_by(calls.c.number), {"keys": list(batch.replies)})
                    batch.replies.update({key: reply for key, reply in found})  # noqa: C416
        except Exception as error:
            self._error = error if isinstance(error, InputError) else InputError(f"Saving failed: {error!r}")
        finally:
            batch.done.set()
