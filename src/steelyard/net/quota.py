"""A limit for each minute that the user has given."""

from collections import deque

from steelyard.net.pacing import TIMER_SLACK

# A little over, since requests take uneven times to arrive.
_MINUTE = 60.5


class Quota:
    """Spreads requests evenly, since a provider may count a minute's limit by the second."""

    def __init__(self, per_minute: float) -> None:
        self._per_minute = per_minute
        self._next = 0.0
        self._spent: deque[tuple[float, int]] = deque()
        self._total = 0

    def opens_at(self, amount: int) -> float:
        at, excess = self._next, self._total + amount - self._per_minute
        for spent_at, spent in self._spent:
            if excess <= 0:
                break
            at, excess = max(at, spent_at + _MINUTE), excess - spent
        return at

    def spend(self, amount: int, now: float) -> None:
        self._next = max(self._next, now - TIMER_SLACK) + _MINUTE * amount / self._per_minute
        self._spent.append((now, amount))
        self._total += amount
        while self._spent[0][0] <= now - _MINUTE:
            self._total -= self._spent.popleft()[1]
