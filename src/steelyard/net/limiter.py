"""How requests to one service wait their turn, are tried again, and are given up."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Mapping
from time import monotonic
from typing import TypeVar

from steelyard.errors import Pending

T = TypeVar("T")

TRIES = 6
BACK_OFF_SECONDS = 0.1
_GIVEN_UP_IN_A_ROW = 4


class Busy(Exception):
    """The service asks everyone to wait."""

    def __init__(self, reason: str, seconds: float | None) -> None:
        super().__init__(reason)
        self.seconds = seconds


class Glitch(Exception):
    """This request may well work next time. It uses up `cost` of its tries."""

    def __init__(self, reason: str, cost: int = 1) -> None:
        super().__init__(reason)
        self.cost = cost


class Limiter:
    def __init__(
        self,
        concurrency: int,
        patience: float,
        requests_per_minute: float | None = None,
        tokens_per_minute: float | None = None,
    ) -> None:
        """`patience` is for how many seconds on end the service may do nothing but ask us to wait."""
        self._slots = asyncio.Semaphore(concurrency)
        self._patience = patience
        self._open_at = 0.0
        self._busy_since: float | None = None
        self._successes = 0
        self._given_up = 0
        self._halt: str | None = None

    def observe(self, headers: Mapping[str, str]) -> None:
        """Hear what a reply's headers say of the limits."""

    async def run(self, attempt: Callable[[], Awaitable[T]], tokens: int = 0) -> T:
        """Make attempts until one gives a result. Raises Pending when that is no longer likely."""
        tries, successes = 0, self._successes
        while True:
            async with self._slots:
                while not self._halt and (wait := self._open_at - monotonic()) > 0:
                    await asyncio.sleep(wait)
                if self._halt:
                    raise Pending(self._halt, halt=True)
                try:
                    result = await attempt()
                except Busy as busy:
                    self._hold(busy)
                    continue
                except Glitch as glitch:
                    tries += glitch.cost
                    if tries >= TRIES:
                        raise self._give_up(str(glitch), alone=self._successes > successes) from None
                except Pending as pending:
                    if pending.halt:
                        self._halt = str(pending)
                    raise
                else:
                    self._successes += 1
                    self._given_up, self._busy_since = 0, None
                    return result
            await asyncio.sleep(BACK_OFF_SECONDS * 2**tries * random.uniform(0.5, 1))

    def _hold(self, busy: Busy) -> None:
        now = monotonic()
        if self._busy_since is None:
            self._busy_since = now
        waited = now - self._busy_since
        # Each wait is at least half as long as all those before it, since a server may keep saying "now".
        wait = max(5 * BACK_OFF_SECONDS if busy.seconds is None else busy.seconds, min(waited / 2, 15), 0.02)
        if waited > self._patience:
            self._halt = f"{busy} (still so after {waited:.0f} s)"
        elif (busy.seconds or 0) > self._patience:
            self._halt = f"{busy} (it asks for a wait of {wait:.0f} s)"
        self._open_at = max(self._open_at, now + wait) if not self._halt else now

    def _give_up(self, reason: str, *, alone: bool) -> Pending:
        """One request that keeps failing while others work is left; several with none working are an outage."""
        self._given_up += not alone
        if self._given_up >= _GIVEN_UP_IN_A_ROW:
            self._halt = reason
        return Pending(reason, halt=self._halt is not None)
