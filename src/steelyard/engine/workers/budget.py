"""A budget that all of an order's workers draw on."""

import asyncio
from contextlib import suppress
from functools import partial

from steelyard.spending import Budget
from steelyard.store.shifts import Shift

_LOOK_AGAIN_SECONDS = 0.1


class SharedBudget(Budget):
    def __init__(self, ceiling: float, shift: Shift) -> None:
        super().__init__(ceiling)
        self._shift = shift

    def settle(self, amount: float, cost: float) -> None:
        super().settle(amount, cost)
        self._shift.settle(self._set_aside, cost)

    def _take(self, most: float, least: float) -> float | None:
        return self._shift.set_aside(self._set_aside, partial(self._share, most, least))

    async def _news(self) -> None:
        # Other workers settle without a word.
        with suppress(TimeoutError):
            async with asyncio.timeout(_LOOK_AGAIN_SECONDS):
                await super()._news()
