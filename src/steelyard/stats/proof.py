"""Shows, on a random sample, that a cheap judge agrees with a strong one at a stated rate in some range.

The bound is exact (Clopper and Pearson's, one-sided). The caller shares its chance of error among every range and
every size of sample that it might try, so choosing the best of them proves nothing by luck.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from math import exp, fsum, lgamma, log, log1p, sqrt
from typing import NamedTuple


class Trial(NamedTuple):
    """One case of the sample: the ranges that the cheap verdict lies in, and whether the strong one agreed."""

    ranges: Collection[str]
    agreed: bool


class Tally(NamedTuple):
    range: str
    tried: int
    agreed: int


def tallies(trials: Iterable[Trial], ranges: Iterable[str]) -> list[Tally]:
    """For each range that holds a case, in the order given."""
    tried: Counter[str] = Counter()
    agreed: Counter[str] = Counter()
    for trial in trials:
        tried.update(trial.ranges)
        agreed.update(trial.ranges if trial.agreed else ())
    return [Tally(name, tried[name], agreed[name]) for name in ranges if tried[name]]


def proves(agreed: int, tried: int, rate: float, alpha: float) -> bool:
    """Whether so many would agree with a chance of at most `alpha`, were the true rate only `rate`."""
    terms = (
        lgamma(tried + 1) - lgamma(k + 1) - lgamma(tried - k + 1) + k * log(rate) + (tried - k) * log1p(-rate)
        for k in range(agreed, tried + 1)
    )
    return fsum(map(exp, terms)) <= alpha


def lower_bound(agreed: int, tried: int, alpha: float) -> float:
    """The highest rate that is proved."""
    low, high = 0.0, 1.0
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if proves(agreed, tried, middle, alpha) else (low, middle)
    return low


def widest(found: Iterable[Tally], rate: float, alpha: float) -> Tally | None:
    """Of the ranges that are proved, the one with most cases; of equals, the first."""
    proved = (tally for tally in found if proves(tally.agreed, tally.tried, rate, alpha))
    return max(proved, key=lambda tally: tally.tried, default=None)


def is_promising(tally: Tally, growth: float, rate: float, alpha: float) -> bool:
    """Whether a sample `growth` times as large would prove it, if this one was a standard error unlucky."""
    misses, tried = tally.tried - tally.agreed, round(tally.tried * growth)
    return proves(tried - round((misses - sqrt(misses)) * growth), tried, rate, alpha)
