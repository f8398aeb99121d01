"""Compares runs pair by pair, and names winners only where the evidence holds."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from steelyard.analysis.results import Change, Comparison, Difference
from steelyard.analysis.scoresheet import Column, Measure, Scoresheet, Total
from steelyard.errors import InputError
from steelyard.nouns.run import Run
from steelyard.stats.intervals import paired
from steelyard.stats.winners import Contest, winners
from steelyard.text.phrases import count, quoted_argument

_LISTED = 10


def unlike(baseline: Run, candidate: Run) -> str | None:
    """What differs in how two runs are scored, in words that follow "different"."""
    before, after = baseline.scoring(), candidate.scoring()
    if before == after:
        return None
    if before["rubric"] != after["rubric"]:
        return "rubrics"
    same_label = baseline.judge_label == candidate.judge_label
    return "judges" if same_label else f"judges ({baseline.judge_label}; {candidate.judge_label})"


def unlike_checks(baseline: Run, candidate: Run) -> list[str]:
    before, after = baseline.checks, candidate.checks
    return [name for name in before | after if before.get(name) != after.get(name)]


def refuse_unlike(baseline: Run, candidate: Run) -> None:
    if what := unlike(baseline, candidate):
        raise InputError(
            f"{baseline.name} ({baseline.id}) and {candidate.name} ({candidate.id}) were scored with different {what}, "
            f"so their scores are not alike. Judge the first as the second was: {rejudge_command(baseline, candidate)}"
        )


def rejudge_command(baseline: Run, candidate: Run) -> str:
    return f"steelyard rejudge {baseline.id} {quoted_argument(candidate.eval_file or 'EVAL')}{candidate.judge_flags}"


def compare(baseline: Scoresheet, candidates: Sequence[Scoresheet]) -> list[Comparison]:
    """All the differences of all these comparisons are one family of tests."""
    pairings = [Pairing(baseline, candidate) for candidate in candidates]
    family = {
        (number, test): contest for number, pairing in enumerate(pairings) for test, contest in pairing.tests().items()
    }
    signs = winners(family)
    return [
        pairing.comparison({test: sign for (owner, test), sign in signs.items() if owner == number})
        for number, pairing in enumerate(pairings)
    ]


@dataclass(frozen=True)
class Measured:
    contest: Contest
    test: int
    """Equal for measures with the very same differences, such as a sole dimension and the overall score."""
    worse: list[str]
    better: list[str]


class Pairing:
    def __init__(self, baseline: Scoresheet, candidate: Scoresheet) -> None:
        self.baseline, self.candidate = baseline, candidate
        self.shared = [(first, candidate.index[key]) for key, first in baseline.index.items() if key in candidate.index]
        self.groups = self._units()
        self.unlike = unlike_checks(baseline.run, candidate.run)
        self.names = [name for name in candidate.names() if name in baseline.columns and name not in self.unlike]
        measures: list[Measure] = [Total.OVERALL, *([] if self.unlike else [Total.PASSED]), *self.names]
        self.measured = {measure: found for measure in measures if (found := self._measure(measure))}

    def tests(self) -> dict[int, Contest]:
        """The headline, which comes first, gets half of the comparison's share of alpha."""
        tests = {measured.test: measured.contest for measured in self.measured.values()}
        return {
            test: replace(contest, weight=1.0 if len(tests) == 1 else 0.5 if number == 0 else 0.5 / (len(tests) - 1))
            for number, (test, contest) in enumerate(tests.items())
        }

    def comparison(self, signs: dict[int, int]) -> Comparison:
        before, after = self.baseline.run, self.candidate.run
        headline = next(iter(self.measured.values()), None)
        return Comparison(
            baseline=before.name,
            candidate=after.name,
            baseline_id=before.id,
            candidate_id=after.id,
            pairs=max((measured.contest.seen.n for measured in self.measured.values()), default=0),
            overall=self.difference(Total.OVERALL, signs),
            dimensions={name: self.difference(name, signs) for name in self.names},
            checks=[name for name in self.candidate.checks() if name in self.names],
            pass_rate=self.difference(Total.PASSED, signs),
            worse=headline.worse if headline else [],
            better=headline.better if headline else [],
            changes=list(_changes("", before.agent, after.agent)),
            notes=list(self._notes()),
        )

    def _units(self) -> list[int]:
        """Cases are one unit if either run groups them."""
        leader = list(range(len(self.baseline.ids)))

        def find(unit: int) -> int:
            while leader[unit] != unit:
                leader[unit] = leader[leader[unit]]
                unit = leader[unit]
            return unit

        met: dict[int, int] = {}
        for first, second in self.shared:
            unit = self.baseline.groups[first]
            leader[find(unit)] = find(met.setdefault(self.candidate.groups[second], unit))
        return [find(self.baseline.groups[first]) for first, _ in self.shared]

    def differences(self, measure: Measure) -> dict[int, float]:
        """For each shared case that both runs scored, by its place in `shared`."""
        old, new = self.baseline.columns[measure], self.candidate.columns[measure]
        return {
            at: round(new.sums[second] / new.known[second] - old.sums[first] / old.known[first], 10)
            for at, (first, second) in enumerate(self.shared)
            if old.known[first] and new.known[second]
        }

    def _measure(self, measure: Measure) -> Measured | None:
        old, new = self.baseline.columns[measure], self.candidate.columns[measure]
        if not (found := self.differences(measure)):
            return None
        scored, differences = list(found), list(found.values())
        pairs = [self.shared[at] for at in scored]
        seen = paired(differences, [self.groups[at] for at in scored], new.high - new.low)
        contest = Contest(seen, seen, seen)
        if self.baseline.pending or self.candidate.pending or any(old.missing) or any(new.missing):
            worst, best, groups = zip(*self._extremes(old, new), strict=True)
            contest = Contest(seen, paired(worst, groups, new.high - new.low), paired(best, groups, new.high - new.low))
        order = range(len(pairs))
        worse = [at for at in heapq.nsmallest(_LISTED, order, key=differences.__getitem__) if differences[at] < 0]
        better = [at for at in heapq.nlargest(_LISTED, order, key=differences.__getitem__) if differences[at] > 0]
        test = hash((tuple(differences), tuple(scored), contest.worst.interval(), contest.best.interval()))
        return Measured(
            contest, test, *([self.candidate.ids[pairs[at][1]] for at in moved] for moved in (worse, better))
        )

    def _extremes(self, old: Column, new: Column) -> Iterator[tuple[float, float, int]]:
        """Each pair's difference with its missing scores set against the candidate, and then for it."""
        for (first, second), group in zip(self.shared, self.groups, strict=True):
            before = old.extremes(first, self.baseline.pending[first])
            after = new.extremes(second, self.candidate.pending[second])
            if before and after:
                yield after[0] - before[1], after[1] - before[0], group

    def difference(self, measure: Measure, signs: dict[int, int]) -> Difference:
        if measure not in self.measured:
            return Difference()
        contest, sign = self.measured[measure].contest, signs.get(self.measured[measure].test)
        low, high = contest.seen.interval()
        difference = Difference(difference=contest.seen.mean, low=low, high=high, n=contest.seen.n)
        if sign:
            return difference.model_copy(update={"winner": (self.candidate if sign > 0 else self.baseline).run.name})
        if low > 0 or high < 0:
            return difference.model_copy(
                update={"withheld": "multiple_testing" if contest.sign(0.05) else "missing_scores"}
            )
        return difference

    def _notes(self) -> Iterator[str]:
        for sheet in (self.baseline, self.candidate):
            if alone := len(sheet.ids) - len(self.shared):
                yield f"Left out: {count(alone, 'case')} that only {sheet.run.name} ({sheet.run.id}) has."
        if self.unlike:
            yield (
                f"Left out, with the pass rate: checks that differ between the runs ({', '.join(self.unlike)}). "
                f"To have them: {rejudge_command(self.baseline.run, self.candidate.run)}"
            )


def _changes(path: str, before: Any, after: Any) -> Iterator[Change]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _changes(f"{path}.{name}" if path else name, before.get(name), after.get(name))
    elif before != after and path != "recorded":
        yield Change(setting=path, baseline=before, candidate=after)
