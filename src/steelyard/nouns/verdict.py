"""A verdict: a score with its explanation, or the reason that there is none."""

from dataclasses import dataclass
from typing import Any, Literal

Status = Literal["scored", "agent_failed", "judge_failed", "abstained", "pending"]


@dataclass(slots=True)
class Verdict:
    name: str
    """The dimension or check."""
    status: Status
    score: float | None
    explanation: str
    evidence: Any = None
    call: str | None = None
    """The key of the judge's request that this came from."""


def scored(name: str, score: float, explanation: str, evidence: Any = None) -> Verdict:
    return Verdict(name, "scored", score, explanation, evidence)


def failed(name: str, reason: str) -> Verdict:
    return Verdict(name, "judge_failed", None, reason)


def abstained(name: str, reason: str) -> Verdict:
    return Verdict(name, "abstained", None, reason)
