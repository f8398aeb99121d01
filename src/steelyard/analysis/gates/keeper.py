"""Holds a run against each gate. A gate passes or fails only if no missing score could change that."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from steelyard.analysis import figures, stopping, untraced
from steelyard.analysis.comparison import Pairing
from steelyard.analysis.gates.results import GateResult, GateStatus
from steelyard.analysis.scores.scoresheet import Measure, Scoresheet, Total
from steelyard.nouns.gates import PASS_RATE, Gate
from steelyard.nouns.rubric import OVERALL
from steelyard.stats.needed import cases_needed
from steelyard.store.store import Store
from steelyard.text.phrases import count, shorten

_TOTALS: dict[str, Measure] = {OVERALL: Total.OVERALL, PASS_RATE: Total.PASSED}
# So that a mean that is exactly on its floor is not put under it by rounding.
_SLACK = 1e-9
_MISSING = "The scores that are missing could decide it."


class _Finding(NamedTuple):
    status: GateStatus
    message: str
    cases_needed: int | None = None


@dataclass(frozen=True)
class Keeper:
    """The gates of one run."""

    store: Store
    sheet: Scoresheet
    baseline: Scoresheet | str
    """Or why there is none."""
    whole_tags: set[str]

    def result(self, gate: Gate) -> GateResult:
        run, measure = self.sheet.run, _TOTALS.get(gate.measure, gate.measure)
        cases = self._cases(gate.tag)
        if measure not in self.sheet.columns or not cases:
            found = _Finding("inconclusive", "The run has no case that this applies to.")
        elif gate.kind == "every_case":
            found = self._every_case(gate, measure, set(cases))
        elif gate.kind == "no_regression":
            found = self._no_regression(gate, measure)
        else:
            found = self._floor(gate, measure, cases)
        has_all = run.suite.whole or (gate.tag or "").casefold() in self.whole_tags
        # One bad case is bad whatever the rest would score.
        if not has_all and (gate.kind, found.status) != ("every_case", "failed"):
            seen = found.message.partition("\n")[0]
            found = _Finding("inconclusive", f"{seen} But this run is on part of the suite.")
        elif (stop := stopping.early_stop(self.sheet)) and gate.kind != "no_regression" and found.status != "failed":
            seen = found.message.partition("\n")[0]
            found = _Finding("inconclusive", f"{seen} But this run stopped early, {stopping.how_far(stop)}.")
        elif found.status == "passed" and measure in untraced.blind_checks(self.store, run):
            found = _Finding("inconclusive", untraced.note([gate.measure]))
        return GateResult(
            name=gate.name,
            version=run.name,
            run_id=run.id,
            status=found.status,
            message=found.message.replace("\n", " "),
            cases_needed=found.cases_needed,
        )

    def _cases(self, tag: str | None) -> Sequence[int]:
        if tag is None:
            return range(len(self.sheet.ids))
        slices = self.sheet.slices.items()
        return sorted({case for name, cases in slices if name.casefold() == tag.casefold() for case in cases})

    def _is_share(self, measure: Measure) -> bool:
        return measure is Total.PASSED or measure in self.sheet.checks()

    def _floor(self, gate: Gate, measure: Measure, cases: Sequence[int]) -> _Finding:
        sheet, column, floor = self.sheet, self.sheet.columns[measure], gate.limit - _SLACK
        mean = sheet.mean(measure, cases)
        if mean.mean is None or mean.low is None or mean.high is None:
            return _Finding("inconclusive", "No case has this score.")
        said = f"It is {figures.mean(mean, share=self._is_share(measure))}."
        ends = {case: found for case in cases if (found := column.extremes(case, sheet.pending[case]))}
        groups = [sheet.groups[case] for case in ends]
        lows, highs = zip(*ends.values(), strict=True)
        worst, best = column.sample(lows, groups), column.sample(highs, groups)
        if gate.kind == "mean":
            least, most = worst.mean, best.mean
        else:
            least, most = min(mean.low, worst.interval()[0]), max(mean.high, best.interval()[1])
        if least >= floor:
            return _Finding("passed", said)
        if most < floor:
            return _Finding("failed", said)
        if gate.kind == "mean" or not mean.low < floor <= mean.high:
            return _Finding("inconclusive", f"{said}\n{_MISSING}")
        scored = [case for case in cases if column.known[case]]
        needed = cases_needed(column.values(scored), [sheet.groups[case] for case in scored], column.sample, gate.limit)
        return _too_few(said, needed, would_pass=mean.mean > floor)

    def _every_case(self, gate: Gate, measure: Measure, cases: set[int]) -> _Finding:
        """Each answer counts alone: an unsafe one is not averaged away by its repeats."""
        under: dict[int, str] = {}
        for (_, case_id, key, *_, overall, passed), scores in self.store.scores(self.sheet.run.id):
            case = self.sheet.index[key]
            score = scores.get(measure) if isinstance(measure, str) else passed if measure is Total.PASSED else overall
            if case in cases and score is not None and score < gate.limit - _SLACK:
                under.setdefault(case, case_id)
        column = self.sheet.columns[measure]
        scored = sum(column.known[case] > 0 for case in cases)
        if under:
            ids = shorten(", ".join(under.values()), 160)
            return _Finding("failed", f"Under it: {len(under):,} of {count(scored, 'case')} ({ids}).")
        if not scored:
            return _Finding("inconclusive", "No case has this score.")
        said = f"None of {count(scored, 'scored case')} is under it."
        if unknown := sum(bool(column.missing[case] or self.sheet.pending[case]) for case in cases):
            return _Finding("inconclusive", f"{said}\nBut a score is missing for {count(unknown, 'case')}.")
        return _Finding("passed", said)

    @cached_property
    def _pairing(self) -> Pairing:
        assert not isinstance(self.baseline, str)
        return Pairing(self.baseline, self.sheet)

    def _no_regression(self, gate: Gate, measure: Measure) -> _Finding:
        if isinstance(self.baseline, str):
            return _Finding("inconclusive", self.baseline)
        pairing, before = self._pairing, self.baseline.run
        against = f"{before.name} ({before.id})"
        if measure not in pairing.measured:
            return _Finding("inconclusive", f"No case has this score both here and in {against}.")
        contest, line = pairing.measured[measure].contest, -gate.limit
        said = (
            f"Against {against}: {figures.difference(pairing.difference(measure, {}), share=self._is_share(measure))}."
        )
        if new := len(self.sheet.ids) - pairing.in_both:
            said += f" It lacks {count(new, 'case')} of this run."
        low, high = contest.seen.interval()
        if min(low, contest.worst.interval()[0]) > line:
            return _Finding("passed", said)
        # To fail, it must be surely worse, and by more than the margin as far as can be told.
        if max(high, contest.best.interval()[1]) < 0 and contest.best.mean < line:
            return _Finding("failed", said)
        would_pass = contest.seen.mean >= line
        if low > line or (high < 0 and not would_pass):
            return _Finding("inconclusive", f"{said}\n{_MISSING}")
        scored, differences = pairing.differences(measure)
        needed = cases_needed(
            differences,
            pairing.groups_at(scored),
            partial(pairing.sample, measure),
            line if would_pass else 0,
        )
        return _too_few(said, needed, would_pass=would_pass)


def _too_few(said: str, needed: int | None, *, would_pass: bool) -> _Finding:
    if needed is None:
        return _Finding("inconclusive", f"{said}\nThat is too near the limit for more cases to settle it.")
    then = "pass" if would_pass else "fail"
    return _Finding("inconclusive", f"{said}\nToo few cases to tell: about {needed:,} like these would {then}.", needed)
