"""Gaps between requests."""

import asyncio
from time import monotonic


class Pace:
    def __init__(self, per_minute: float | None) -> None:
        self._gap = 60 / per_minute if per_minute else 0.0
        self._next = 0.0

    async def turn(self) -> None:
        while (wait := self._next - monotonic()) > 0:
            await asyncio.sleep(wait)
        self._next = monotonic() + self._gap

    def hold(self, seconds: float) -> None:
        self._next = max(self._next, monotonic() + seconds)
