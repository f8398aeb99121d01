"""Does a page support the claims that cite it?"""

from collections.abc import Sequence
from dataclasses import dataclass

from steelyard.local.entailment import CannotAssess, Entailment
from steelyard.text.relevance import Index


@dataclass(frozen=True)
class Verified:
    label: int  # 1 supported, 0 partly or unsure, -1 not supported
    lines: list[int]  # indexes of the evidence
    probability: float


class Verifier:
    def __init__(self, model: str | None = None) -> None:
        self._engine = Entailment(model)
        self.name = self._engine.name
        self.revision = self._engine.revision

    def load(self) -> None:
        self._engine.load()

    def check(self, claims: Sequence[str], lines: Sequence[str]) -> list[Verified | CannotAssess]:
        index = Index(lines)
        results: list[Verified | CannotAssess] = []
        for claim in claims:
            try:
                score = self._engine.check(claim, "\n".join(lines)).score
            except CannotAssess as reason:
                results.append(reason)
            else:
                results.append(Verified((score >= 0.5) - (score < 0.1), sorted(index.ranked(claim)[:2]), score))
        return results
