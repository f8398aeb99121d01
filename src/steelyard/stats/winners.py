"""Which of several differences are real, with the chance of any false winner held at alpha."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from steelyard.stats.intervals import Sample

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Contest:
    """Paired differences as seen, and with every unknown score set against and for the candidate."""

    seen: Sample
    worst: Sample
    best: Sample
    weight: float = 1.0

    def sign(self, alpha: float) -> int:
        if min(self.seen.interval(alpha)[0], self.worst.interval(alpha)[0]) > 0:
            return 1
        return -1 if max(self.seen.interval(alpha)[1], self.best.interval(alpha)[1]) < 0 else 0


def winners(contests: Mapping[Key, Contest], alpha: float = 0.05) -> dict[Key, int]:
    """Holm's weighted step-down test: 1 where the candidate wins, -1 where it loses; the rest left out."""
    decided: dict[Key, int] = {}
    while open_contests := {key: contest for key, contest in contests.items() if key not in decided}:
        total = sum(contest.weight for contest in open_contests.values())
        signs = {key: contest.sign(alpha * contest.weight / total) for key, contest in open_contests.items()}
        if not any(signs.values()):
            break
        decided |= {key: sign for key, sign in signs.items() if sign}
    return decided
