"""An interval for a mean paired difference that holds however often it is looked at.

A value is ruled out once betting against it, unit by unit, would have multiplied a stake by 1/alpha. If it is the
true mean the bets are fair, and by Ville's inequality that ever happens with a chance of at most alpha. The order
of the units plays no part. docs/stopping-early.md says what this assumes.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from math import inf, log, log1p, sqrt

from steelyard.stats.intervals import Sample

_FEWEST_UNITS = 10
# The size of each bet, which is the effect in standard deviations that it is best at finding, and its share of alpha.
_BETS = {0.6: 0.08, 0.22: 0.7, 0.07: 0.17, 0.02: 0.05}
_MOST_STAKED = 0.9
# In fewer pairs, even a change across the whole scale in one case of forty could well have been missed.
_TYPICAL_FROM = 120
# From then on a bet must survive a loss of this many typical differences, and typical changes, which leave out ties.
_DIFFERENCES, _CHANGES = 5.0, 2.5


class Sequential(Sample):
    """Paired differences on a scale that is `span` wide. Those that share a group are one unit."""

    def __init__(self, differences: Sequence[float], groups: Sequence[Hashable], span: float) -> None:
        self.low, self.high = -span, span
        self.n = self.units = 0
        self._seen: Counter[tuple[float, int]] = Counter()
        """How many units have each total and size."""
        self.extend(differences, groups)

    def extend(self, differences: Sequence[float], groups: Sequence[Hashable]) -> None:
        """Add whole units: none of these groups has been seen before."""
        totals: defaultdict[Hashable, float] = defaultdict(float)
        for difference, group in zip(differences, groups, strict=True):
            totals[group] += difference
        self._seen.update(zip(totals.values(), Counter(groups).values(), strict=True))
        self.n += len(differences)
        self.units += len(totals)
        self.mean = sum(total * times for (total, _), times in self._seen.items()) / (self.n or 1)

    def interval(self, alpha: float = 0.05) -> tuple[float, float]:
        if self.units < _FEWEST_UNITS:
            return self.low, self.high
        typical = sqrt(sum(total * total * times for (total, _), times in self._seen.items()) / self.units)
        size = max(size for _, size in self._seen)
        reach = self._reach(typical, size)
        distances = []
        for side in (1, -1):
            boldest = _MOST_STAKED / (reach + max(0.0, side * self.mean) * size)
            shares: defaultdict[float, float] = defaultdict(float)
            for effect, share in _BETS.items():
                shares[min(boldest, effect / typical) if typical else boldest] += share
            distances.append(min(self._distance(side * bet, share * alpha / 2) for bet, share in shares.items()))
        return max(self.low, self.mean - distances[0]), min(self.high, self.mean + distances[1])

    def _distance(self, bet: float, alpha: float) -> float:
        """How far below the mean a value must be for this bet to rule it out; for a negative bet, how far above."""
        # At a distance d, the log of the winnings is at least at_mean + slope d - bend d² / 2.
        at_mean = slope = bend = 0.0
        for (total, size), times in self._seen.items():
            gain = bet * (total - self.mean * size)
            rate = abs(bet) * size / (1 + gain)
            at_mean += times * log1p(gain)
            slope += times * rate
            bend += times * rate * rate
        needed = -log(alpha) - at_mean
        room = slope**2 - 2 * bend * needed
        return 2 * needed / (slope + sqrt(room)) if room >= 0 else inf

    def _reach(self, typical: float, size: int) -> float:
        """The largest change allowed for in a unit. Where that is the whole scale, nothing is assumed of the scores.

        Always allowing for the whole scale would hide a small, steady difference for thousands of cases.
        """
        largest = max(abs(total) for total, _ in self._seen)
        whole = max(largest, self.high * size)
        changes = sum(times for (total, _), times in self._seen.items() if abs(total) > 1e-12)
        if self.n < _TYPICAL_FROM or not changes:
            return whole
        beyond_seen = largest + (whole - largest) / (changes + 1)
        return min(whole, max(beyond_seen, typical * _DIFFERENCES, typical * _CHANGES * sqrt(self.units / changes)))
