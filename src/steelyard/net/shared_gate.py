"""One gate for all the workers that use a service, so that together they keep to its rate as one process would.

Whichever holds a lease in Redis keeps the gate, and all pass through it by messages. Nothing here needs to last: when
the keeper or Redis's contents are gone, another is chosen, and whoever is waiting asks again.
"""

import asyncio
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import RedisError

from steelyard.net.allowance import limit_headers
from steelyard.net.gate import Gate, Ticket
from steelyard.text.jsontext import digest, dumps, loads

_PATIENCE: dict[str, Any] = {"socket_connect_timeout": 5, "socket_timeout": 5}
_LEASE_MS = 3000
_RENEW_SECONDS = 0.3
# Of those that a dead worker never gave back.
_MOST_TICKETS = 100_000
_TAKE_OR_RENEW = """
local keeper = redis.call('get', KEYS[1])
if keeper and keeper ~= ARGV[1] then return keeper end
redis.call('set', KEYS[1], ARGV[1], 'px', ARGV[2])
return ARGV[1]"""
_RESIGN = "if redis.call('get', KEYS[1]) == ARGV[1] then redis.call('del', KEYS[1]) end"

Message = list[Any]


class SharedGate:
    def __init__(self, broker: str, service: str, gate: Gate, note: Callable[[str], None]) -> None:
        """`gate` is the one that all will use if this worker is the keeper."""
        self._broker, self._lease, self._note = broker, f"steelyard:gate:{digest(service)}", note
        self._keeper = _Keeper(gate, self._post)
        self._name = self._keeper_name = ""
        self._numbers = count()
        self._waiting: dict[int, tuple[asyncio.Future[None], int, int]] = {}
        self._outbox: dict[str, list[Message]] = {}
        self._to_send, self._listening = asyncio.Event(), asyncio.Event()
        self._abandoned = False
        self._task = asyncio.create_task(self._stay_connected())

    async def enter(self, tokens: int, refusals: int) -> Ticket:
        ticket = Ticket(next(self._numbers), 0, tokens, 0)
        if self._abandoned:
            return ticket
        let_in = asyncio.get_running_loop().create_future()
        self._waiting[ticket.number] = (let_in, tokens, refusals)
        self._tell("enter", ticket.number, tokens, refusals)
        try:
            await let_in
        except asyncio.CancelledError:
            self.leave(ticket, served=False)
            raise
        finally:
            del self._waiting[ticket.number]
        return ticket

    def leave(self, ticket: Ticket, *, served: bool) -> None:
        self._tell("leave", ticket.number, served)

    def observe(self, ticket: Ticket, headers: Mapping[str, str]) -> None:
        if limits := limit_headers(headers):
            self._tell("observe", ticket.number, limits)

    def refuse(self, ticket: Ticket, asked: float | None, *, overloaded: bool) -> None:
        self._tell("refuse", ticket.number, asked, overloaded)

    def abandon(self) -> None:
        self._abandoned = True
        for number in self._waiting:
            self._let_in(number)

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        self._keeper.close()

    def _let_in(self, number: int) -> None:
        if number in self._waiting and not (future := self._waiting[number][0]).done():
            future.set_result(None)

    def _tell(self, *message: Any) -> None:
        if self._keeper_name:
            self._post(self._keeper_name, list(message))

    def _post(self, to: str, message: Message) -> None:
        self._outbox.setdefault(to, []).append(message)
        self._to_send.set()

    async def _stay_connected(self) -> None:
        while _goes_on():
            # Messages may have been lost, and a new name makes everyone who knew the old one ask again.
            self._name, self._keeper_name = secrets.token_hex(8), ""
            self._listening.clear()
            with suppress(RedisError, OSError):
                await self._connected()
            if self._keeper_name:
                self._note("The broker cannot be reached. Requests wait for it, since it holds their rate limit.")
            await asyncio.sleep(_RENEW_SECONDS)

    async def _connected(self) -> None:
        """Until the connection fails."""
        redis = Redis.from_url(self._broker, decode_responses=True, retry=None, **_PATIENCE)
        jobs = [asyncio.create_task(job(redis)) for job in (self._listen, self._send, self._follow_keeper)]
        try:
            await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for job in jobs:
                job.cancel()
            await asyncio.gather(*jobs, return_exceptions=True)
            await self._resign(redis)

    async def _resign(self, redis: Redis) -> None:
        with suppress(RedisError, OSError):
            async with redis, asyncio.timeout(0.5):
                await self._flush(redis)
                await redis.eval(_RESIGN, 1, self._lease, self._name)

    async def _listen(self, redis: Redis) -> None:
        async with redis.pubsub() as inbox:
            await inbox.subscribe(self._channel(self._name))
            while _goes_on():
                found = await inbox.get_message(timeout=1)
                if found and found["type"] == "message":
                    self._hear(*loads(found["data"]))
                elif found and self._listening.is_set():
                    return  # The client has connected anew by itself.
                elif found:
                    self._listening.set()

    async def _follow_keeper(self, redis: Redis) -> None:
        await self._listening.wait()
        while _goes_on():
            name = await redis.eval(_TAKE_OR_RENEW, 1, self._lease, self._name, _LEASE_MS)
            if name != self._keeper_name:
                self._keeper_name = name
                self._keeper.close()
                for number, (_, tokens, refusals) in self._waiting.items():
                    self._tell("enter", number, tokens, refusals)
            await asyncio.sleep(_RENEW_SECONDS)

    async def _send(self, redis: Redis) -> None:
        while _goes_on() and await self._to_send.wait():
            self._to_send.clear()
            await self._flush(redis)

    async def _flush(self, redis: Redis) -> None:
        outbox, self._outbox = self._outbox, {}
        async with redis.pipeline(transaction=False) as sending:
            for to, messages in outbox.items():
                sending.publish(self._channel(to), dumps([self._name, messages]))
            await sending.execute()

    def _hear(self, sender: str, messages: list[Message]) -> None:
        for kind, number, *details in messages:
            if kind == "go":
                self._let_in(number)
            else:
                self._keeper.hear(kind, (sender, number), details)

    def _channel(self, name: str) -> str:
        return f"{self._lease}:{name}"


def _goes_on() -> bool:
    """The Redis client waits with `wait_for`, which in Python 3.11 can swallow a cancellation."""
    task = asyncio.current_task()
    return not (task and task.cancelling())


class _Keeper:
    def __init__(self, gate: Gate, post: Callable[[str, Message], None]) -> None:
        self._gate, self._post = gate, post
        self._entering: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._tickets: dict[tuple[str, int], Ticket] = {}

    def hear(self, kind: str, request: tuple[str, int], details: Message) -> None:
        ticket = self._tickets.get(request)
        if kind == "enter":
            self._entering[request] = asyncio.create_task(self._enter(request, *details))
        elif ticket is None:
            if entering := self._entering.pop(request, None):
                entering.cancel()
        elif kind == "observe":
            self._gate.observe(ticket, details[0])
        elif kind == "refuse":
            self._gate.refuse(ticket, details[0], overloaded=details[1])
        else:
            self._gate.leave(self._tickets.pop(request), served=details[0])

    def close(self) -> None:
        """Forget who is waiting or in flight. What was learned of the rate is kept."""
        while self._entering:
            self._entering.popitem()[1].cancel()
        while self._tickets:
            self._gate.leave(self._tickets.popitem()[1], served=False)

    async def _enter(self, request: tuple[str, int], tokens: int, refusals: int) -> None:
        self._tickets[request] = await self._gate.enter(tokens, refusals)
        self._entering.pop(request, None)
        if len(self._tickets) > _MOST_TICKETS:
            self._gate.leave(self._tickets.pop(next(iter(self._tickets))), served=False)
        self._post(request[0], ["go", request[1]])
