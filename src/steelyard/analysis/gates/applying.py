"""Applies gates to finished runs, against the baseline that it finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from steelyard.analysis.gates.baseline import read_baseline, refuse_partial, write_command
from steelyard.analysis.gates.keeper import Keeper
from steelyard.analysis.gates.results import GateResult
from steelyard.analysis.likeness import rejudge_command, unlike, unlike_checks
from steelyard.analysis.scores.kept import sheet_of
from steelyard.analysis.scores.scoresheet import Scoresheet
from steelyard.errors import InputError
from steelyard.nouns.gates import PASS_RATE, CheckedGates
from steelyard.nouns.run import Run
from steelyard.store import standing
from steelyard.store.store import Store


@dataclass(frozen=True)
class Gating:
    store: Store
    checked: CheckedGates
    folder: Path
    """What a baseline file's path is relative to."""

    def results(self, runs: Sequence[Run]) -> list[GateResult]:
        gated = [run for run in runs if run.name in self.checked.versions]
        baseline: Scoresheet | str = ""
        if self.checked.gates.no_regression and gated:
            try:
                baseline = self.baseline(runs)
                self.refuse_unlike(baseline.run, gated[0])
            except InputError as error:
                # Checked at the start, but a resumed run may turn out to have been its own baseline.
                baseline = str(error)
        results = []
        for run in gated:
            keeper = Keeper(self.store, sheet_of(self.store, run), baseline, self.checked.whole_tags)
            own = [(gate.kind, keeper.result(gate)) for gate in self.checked.gates.listed(run.rubric)]
            results += [result for _, result in own]
            if not isinstance(baseline, str):
                held = all(result.status == "passed" for kind, result in own if kind == "no_regression")
                standing.set_accepted(self.store, run, accepted=held)
        return results

    def exempt(self, names: Sequence[str]) -> str | None:
        """What to say where none of these versions is gated."""
        if set(names) & set(self.checked.versions):
            return None
        return f"No gate applies to {', '.join(names)}: the gates are for {', '.join(self.checked.versions)}."

    def runs_beside(self, names: Sequence[str]) -> bool:
        """Whether the baseline is one of these versions. A gated version's name means its previous run."""
        return self.checked.baseline in names and self.checked.baseline not in self.checked.versions

    def baseline(self, runs: Sequence[Run]) -> Scoresheet:
        reference, now = self.checked.baseline, {run.name: run for run in runs}
        if self._file:
            return read_baseline(self._file)
        if self.runs_beside(list(now)):
            return sheet_of(self.store, now[reference])
        try:
            found: Run | None = self.store.find(reference)
        except InputError as error:
            raise InputError(
                f"{self.checked.place}, baseline: {error} To make its first run, add --no-gates."
            ) from None
        if own := next((run for run in runs if reference in (run.name, run.id)), None):
            # Later runs may have been made since this one was left to workers.
            earlier = (run for run in self.store.runs(reference) if run.suite.whole and run.created_at < own.created_at)
            # Or else a build that is run again would be held against its own regression, and pass.
            found = next((run for run in earlier if standing.is_accepted(self.store, run)), None)
        if not found:
            raise InputError(f"There is no earlier run of '{reference}' to be the baseline.")
        refuse_partial(found)
        return sheet_of(self.store, found)

    def refuse_unlike(self, baseline: Run, run: Run) -> None:
        measures = {gate.measure for gate in self.checked.gates.listed(run.rubric) if gate.kind == "no_regression"}
        checks = [name for name in unlike_checks(baseline, run) if measures & {name, PASS_RATE}]
        if what := unlike(baseline, run) or (checks and f"checks ({', '.join(checks)})"):
            remedy = (
                f"To write it anew, {write_command(self._file)}."
                if self._file
                else f"Judge it again: {rejudge_command(baseline, run)} --no-gates"
            )
            raise InputError(
                f"{self.checked.place}: the baseline, {baseline.name} ({baseline.id}), and this eval have different "
                f"{what}, so their scores are not alike. {remedy}"
            )

    @property
    def _file(self) -> Path | None:
        settings = self.checked.gates.no_regression
        return self.folder / self.checked.baseline if settings and settings.is_file else None
