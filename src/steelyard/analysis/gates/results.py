"""What `run` and `rejudge` return: an evaluation, with what its gates found."""

from typing import Literal

from pydantic import Field

from steelyard.analysis.results import Evaluation
from steelyard.nouns.record import Record

GateStatus = Literal["passed", "failed", "inconclusive"]


class GateResult(Record):
    name: str
    version: str
    run_id: str
    status: GateStatus
    message: str
    cases_needed: int | None = None
    """About how many cases in all would settle it, where there are too few."""


class GatedEvaluation(Evaluation):
    gates: list[GateResult] = Field(default_factory=list)

    @property
    def status(self) -> GateStatus:
        """A failed gate comes before all else. An incomplete run does not pass."""
        found = {gate.status for gate in self.gates}
        if "failed" in found:
            return "failed"
        return "passed" if self.complete and "inconclusive" not in found else "inconclusive"
