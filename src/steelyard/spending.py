"""Money that is not spent yet: a ceiling on it, and a forecast of it."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from steelyard.errors import Pending
from steelyard.nouns.answer import Usage


class Budget:
    """A request sets aside the most that it could cost before it is sent, so the ceiling holds with many in flight."""

    def __init__(self, ceiling: float) -> None:
        self.ceiling = ceiling
        self.spent = 0.0
        self._in_flight = 0
        self._set_aside = 0.0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def set_aside(self, costs: Callable[[], tuple[float, float]]) -> float:
        """`costs` gives the most that a request could cost as it is, and when cut down as far as it can be.

        Returns the first; or, for the last requests, all that is left, if that is at least the second.
        """
        most, least = costs()
        while self._in_flight and self.spent + self._set_aside + most > self.ceiling:
            self._waiting.append(asyncio.get_running_loop().create_future())
            await self._waiting[-1]
            most, least = costs()
        amount = min(most, self.ceiling - self.spent - self._set_aside)
        if amount < least:
            self._wake()
            raise Pending(
                f"The budget of ${self.ceiling:g} is reached: ${self.spent:.4f} is spent, and one more request could "
                "pass it. Raise --budget to go on",
                halt=True,
            )
        self._in_flight += 1
        self._set_aside += amount
        if self.spent + self._set_aside + most <= self.ceiling:
            self._wake()
        return amount

    def settle(self, amount: float, cost: float) -> None:
        self._in_flight -= 1
        self._set_aside = self._set_aside - amount if self._in_flight else 0.0
        self.spent += cost
        self._wake()

    def _wake(self) -> None:
        """One at a time, each waking the next, since thousands may be waiting."""
        while self._waiting:
            if not (waiter := self._waiting.popleft()).done():
                waiter.set_result(None)
                return


@dataclass
class Forecast:
    """In a dry run, what would have been sent."""

    by_model: dict[str, Usage] = field(default_factory=dict)
    keys: set[str] = field(default_factory=set)

    def add(self, model: str, key: str, usage: Usage) -> None:
        if key not in self.keys:
            self.keys.add(key)
            self.by_model[model] = self.by_model.get(model, Usage()) + usage
