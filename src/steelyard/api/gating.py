"""An eval's gates: checked before any money is spent, and applied to the runs afterwards."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Self

from steelyard.analysis.gates.baseline import read_baseline, refuse_partial, write_command
from steelyard.analysis.gates.keeper import Keeper
from steelyard.analysis.gates.results import GateResult
from steelyard.analysis.likeness import rejudge_command, unlike, unlike_checks
from steelyard.analysis.scores.kept import sheet_of
from steelyard.analysis.scores.scoresheet import Scoresheet
from steelyard.engine.evalfile import Eval
from steelyard.engine.preview import preview
from steelyard.errors import InputError
from steelyard.files.suite import Suite, note_checks
from steelyard.nouns.check import Check
from steelyard.nouns.findings import CITATIONS, REPETITION
from steelyard.nouns.gates import PASS_RATE, Gate
from steelyard.nouns.outcome import scale
from steelyard.nouns.rubric import OVERALL
from steelyard.nouns.run import Run, Selection
from steelyard.processes.threads import in_thread
from steelyard.store import standing
from steelyard.store.store import Store
from steelyard.text.phrases import choices


@dataclass
class _Names:
    """All that a gate may name."""

    versions: list[str]
    tags: Counter[str]
    case_checks: dict[str, list[Check]] = field(default_factory=dict)


class Gating:
    def __init__(self, eval: Eval, store: Store, names: _Names, wanted: Sequence[str]) -> None:
        self._eval, self._store, self._names, self._wanted = eval, store, names, wanted
        self._place, self._settings = f"{eval.place}, gates", eval.file.gates.no_regression
        self._gates = eval.file.gates.listed(eval.rubric)
        self._versions = gated_versions(eval, names.versions)
        self._whole_tags: set[str] = set()

    @classmethod
    async def of_suite(cls, eval: Eval, suite: Suite, store: Store, wanted: Sequence[str]) -> Self:
        """For a run of these versions."""
        is_whole = suite.selection == Selection()
        names = await in_thread(lambda: _names_in(eval, suite) if is_whole else _names_in_all(eval))
        gating = cls(eval, store, names, wanted)
        if not is_whole:
            gating._whole_tags = {tag for tag, cases in _tags(suite).items() if cases == names.tags[tag]}
        await gating._check()
        return gating

    @classmethod
    async def of_answers(cls, eval: Eval, source: Run, store: Store) -> Self:
        """For stored answers that are to be judged again."""
        if eval.file.suite is None:
            names = _Names(list(eval.agents), Counter(tag.casefold() for tag in sheet_of(store, source).slices))
        else:
            names = await in_thread(lambda: _names_in_all(eval))
        for case in store.cases_with_checks(source.id):
            note_checks(names.case_checks, case)
        if source.name not in names.versions:
            names.versions.append(source.name)
        gating = cls(eval, store, names, [source.name])
        await gating._check()
        return gating

    def results(self, runs: Sequence[Run]) -> list[GateResult]:
        gated = [run for run in runs if run.name in self._versions]
        baseline: Scoresheet | str = ""
        if self._settings and gated:
            try:
                baseline = self._baseline(runs)
                self._refuse_unlike(baseline.run, gated[0])
            except InputError as error:
                # Checked at the start, but a resumed run may turn out to have been its own baseline.
                baseline = str(error)
        results = []
        for run in gated:
            keeper = Keeper(self._store, sheet_of(self._store, run), baseline, self._whole_tags)
            own = [(gate.kind, keeper.result(gate)) for gate in self._gates]
            results += [result for _, result in own]
            if not isinstance(baseline, str):
                held = all(result.status == "passed" for kind, result in own if kind == "no_regression")
                standing.keep(self._store, run, f"no regression {run.id}", {"held": held})
        return results

    def exempt(self) -> str | None:
        """What to say where no version that is to run is gated."""
        if set(self._wanted) & set(self._versions):
            return None
        return f"No gate applies to {', '.join(self._wanted)}: the gates are for {', '.join(self._versions)}."

    async def _check(self) -> None:
        for gate in self._gates:
            self._check_names(gate)
        if not self._settings or self.exempt():
            return
        if self._settings.baseline is None and len(self._names.versions) < 2:
            raise InputError(
                f"{self._place}: with one version, `no_regression` needs a `baseline`: a run's name or id, "
                "or a file that `steelyard baseline RUN --out baseline.json` wrote."
            )
        if not self._runs_beside(self._wanted):
            baseline = await in_thread(lambda: self._baseline([]))
            self._refuse_unlike(baseline.run, await preview(self._eval, self._names.case_checks, self._store))

    def _check_names(self, gate: Gate) -> None:
        rubric, file = self._eval.rubric, self._eval.file
        known = [*([OVERALL, *rubric.dimensions] if rubric else ()), PASS_RATE, *file.checks, *self._names.case_checks]
        of_reports = [REPETITION, CITATIONS] if file.report else []
        known += of_reports
        if gate.measure not in known:
            raise InputError(
                f"{self._place}: this eval has no score named '{gate.measure}'. "
                f"{choices(gate.measure, dict.fromkeys(known))}"
            )
        if gate.tag is not None and gate.tag.casefold() not in self._names.tags:
            raise InputError(
                f"{self._place}: no case has the tag or category '{gate.tag}'. {choices(gate.tag, self._names.tags)}"
            )
        low, high = rubric.scale if rubric and gate.measure == OVERALL else scale(gate.measure, rubric)
        if gate.kind == "no_regression":
            low, high = 0, high - low
        if not low <= gate.limit <= high and gate.measure not in of_reports:
            raise InputError(f"{self._place}: in '{gate.name}', give a number from {low} to {high}.")
        if gate.kind == "lower_bound" and gate.limit == high and gate.measure not in of_reports:
            raise InputError(f"{self._place}: no lower bound ever reaches {high}. Put it under `mean` or `every_case`.")

    def _reference(self) -> str:
        assert self._settings
        return self._settings.baseline or self._names.versions[0]

    def _runs_beside(self, names: Sequence[str]) -> bool:
        """Whether the baseline is one of these versions. A gated version's name means its previous run."""
        return self._reference() in names and self._reference() not in self._versions

    def _baseline(self, runs: Sequence[Run]) -> Scoresheet:
        assert self._settings
        reference, store, now = self._reference(), self._store, {run.name: run for run in runs}
        if self._settings.is_file:
            return read_baseline(self._eval.folder / reference)
        if self._runs_beside(list(now)):
            return sheet_of(store, now[reference])
        try:
            found: Run | None = store.find(reference)
        except InputError as error:
            raise InputError(f"{self._place}, baseline: {error} To make its first run, add --no-gates.") from None
        if found and found.id in (ids := {run.id for run in runs}):
            earlier = (run for run in store.runs(reference) if run.suite.whole and run.id not in ids)
            found = next(filter(self._was_accepted, earlier), None)
        if not found:
            raise InputError(f"There is no earlier run of '{reference}' to be the baseline.")
        refuse_partial(found)
        return sheet_of(store, found)

    def _was_accepted(self, run: Run) -> bool:
        """Or else a build that is run again would be held against its own regression, and pass."""
        return all(last["held"] for last in standing.history(self._store, run, f"no regression {run.id}", 1))

    def _refuse_unlike(self, baseline: Run, run: Run) -> None:
        assert self._settings
        measures = {gate.measure for gate in self._gates if gate.kind == "no_regression"}
        checks = [name for name in unlike_checks(baseline, run) if measures & {name, PASS_RATE}]
        if what := unlike(baseline, run) or (checks and f"checks ({', '.join(checks)})"):
            remedy = (
                f"To write it anew, {write_command(self._eval.folder / self._reference())}."
                if self._settings.is_file
                else f"Judge it again: {rejudge_command(baseline, run)} --no-gates"
            )
            raise InputError(
                f"{self._place}: the baseline, {baseline.name} ({baseline.id}), and this eval have different {what}, "
                f"so their scores are not alike. {remedy}"
            )


def gated_versions(eval: Eval, versions: list[str]) -> list[str]:
    """The version that others are held against is old, and fails no build."""
    gates = eval.file.gates
    for name in gates.versions or ():
        if name not in versions:
            raise InputError(f"{eval.place}, gates: there is no version '{name}'. {choices(name, versions)}")
    named = gates.no_regression and gates.no_regression.baseline
    others = [name for name in versions if name != named]
    return gates.versions or [name for name in others if name != versions[0]] or others or versions


def _names_in_all(eval: Eval) -> _Names:
    with closing(Suite(eval.suite_source(), eval.columns(), Selection())) as suite:
        return _names_in(eval, suite)


def _names_in(eval: Eval, suite: Suite) -> _Names:
    return _Names(list(eval.agents or suite.sizes), _tags(suite), dict(suite.case_checks))


def _tags(suite: Suite) -> Counter[str]:
    return Counter(tag.casefold() for entry in suite.entries() for tag in entry.slices)
