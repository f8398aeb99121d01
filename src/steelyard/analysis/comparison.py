"""Compares runs pair by pair, and names winners only where the evidence holds."""

import heapq
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from steelyard.analysis import stopping
from steelyard.analysis.results import Change, Comparison, Difference
from steelyard.analysis.scoresheet import Measure, Scoresheet, Total
from steelyard.errors import InputError
from steelyard.nouns.run import Run
from steelyard.stats.intervals import Sample
from steelyard.stats.sequential import Sequential
from steelyard.stats.units import units
from steelyard.stats.winners import Contest, winners
from steelyard.text.phrases import count, quoted_argument

_LISTED = 10
_ALPHA = 0.05
_MARGIN = 0.025
"""The share of the scale within which versions are alike, unless the user gives a margin."""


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
    pairings = [Pairing(baseline, candidate, len(candidates)) for candidate in candidates]
    if any(pairing.terms for pairing in pairings):
        return [pairing.comparison(pairing.headline_first()) for pairing in pairings]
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
    def __init__(self, baseline: Scoresheet, candidate: Scoresheet, candidates: int = 1) -> None:
        self.baseline, self.candidate = baseline, candidate
        self.terms = [sheet.run.deciding for sheet in (baseline, candidate) if sheet.run.deciding]
        self.alpha = _ALPHA / max([candidates, *(terms.candidates for terms in self.terms)])
        self.stops = stopping.early_stop(baseline), stopping.early_stop(candidate)
        self.shared = [(first, candidate.index[key]) for key, first in baseline.index.items() if key in candidate.index]
        self.in_both = len(self.shared)
        if any(self.stops):
            # The cases that were not reached are left out by chance alone, so they count against neither.
            self.shared = [
                (first, second)
                for first, second in self.shared
                if not (self.stops[0] and baseline.pending[first]) and not (self.stops[1] and candidate.pending[second])
            ]
        # Cases are one unit if either run groups them. The candidate's groups are negative, to tell them apart.
        self.groups = units([(baseline.groups[first], -1 - candidate.groups[second]) for first, second in self.shared])
        self.unlike = unlike_checks(baseline.run, candidate.run)
        self.names = [name for name in candidate.names() if name in baseline.columns and name not in self.unlike]
        measures: list[Measure] = [Total.OVERALL, *([] if self.unlike else [Total.PASSED]), *self.names]
        self.measured = {measure: found for measure in measures if (found := self._measure(measure))}

    def tests(self) -> dict[int, Contest]:
        """The headline, which comes first, gets half of the comparison's share of alpha."""
        # A measure on which no pair differs can have no winner, so it takes no share.
        listed = [each for number, each in enumerate(self.measured.values()) if not number or each.worse or each.better]
        tests = {measured.test: measured.contest for measured in listed}
        return {
            test: replace(contest, weight=1.0 if len(tests) == 1 else 0.5 if number == 0 else 0.5 / (len(tests) - 1))
            for number, (test, contest) in enumerate(tests.items())
        }

    def headline_first(self) -> dict[int, int]:
        """The headline decides when a run stops, so it has all of alpha, and passes that on only once it is won."""
        tests = self.tests()
        headline = next(iter(tests), None)
        if headline is None or not (sign := tests.pop(headline).sign(self.alpha)):
            return {}
        return {headline: sign} | winners(tests, self.alpha)

    def within_margin(self, measure: Measure, contest: Contest) -> float | None:
        """The margin, if the difference is inside it whatever the missing scores are."""
        if not self.terms:
            return None
        headline = self.candidate.columns[measure]
        given = (terms.margin for terms in self.terms if terms.margin is not None)
        margin = next(given, round(_MARGIN * (headline.high - headline.low), 10))
        samples = (contest.seen, contest.worst, contest.best) if margin else ()
        if margin and all(abs(end) < margin for sample in samples for end in sample.interval(self.alpha)):
            return margin
        return None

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
            sequential=bool(self.terms),
            stopped_early=min(filter(None, self.stops), key=lambda stop: stop.after, default=None),
            within_margin=self.within_margin(next(iter(self.measured)), headline.contest) if headline else None,
            worse=headline.worse if headline else [],
            better=headline.better if headline else [],
            changes=list(_changes("", before.agent, after.agent)),
            notes=list(self._notes()),
        )

    def differences(self, measure: Measure) -> dict[int, float]:
        """For each shared case that both runs scored, by its place in `shared`."""
        old, new = self.baseline.columns[measure], self.candidate.columns[measure]
        both = {at: pair for at, pair in enumerate(self.shared) if old.known[pair[0]] and new.known[pair[1]]}
        before, after = old.values(pair[0] for pair in both.values()), new.values(pair[1] for pair in both.values())
        return {at: round(second - first, 10) for at, first, second in zip(both, before, after, strict=True)}

    def sample(self, measure: Measure, differences: Sequence[float], groups: Sequence[Hashable]) -> Sample:
        old, new = self.baseline.columns[measure], self.candidate.columns[measure]
        if self.terms:
            return Sequential(differences, groups, (new.high - new.low) * max(old.weight, new.weight))
        return new.paired(old, differences, groups)

    def _measure(self, measure: Measure) -> Measured | None:
        old, new = self.baseline.columns[measure], self.candidate.columns[measure]
        if not (found := self.differences(measure)):
            return None
        scored, differences = list(found), list(found.values())
        pairs = [self.shared[at] for at in scored]
        seen = self.sample(measure, differences, [self.groups[at] for at in scored])
        contest = Contest(seen, seen, seen)
        if self.baseline.pending or self.candidate.pending or any(old.missing) or any(new.missing):
            worst, best, groups = zip(*self.extremes(measure), strict=True)
            contest = Contest(seen, self.sample(measure, worst, groups), self.sample(measure, best, groups))
        order = range(len(pairs))
        worse = [at for at in heapq.nsmallest(_LISTED, order, key=differences.__getitem__) if differences[at] < 0]
        better = [at for at in heapq.nlargest(_LISTED, order, key=differences.__getitem__) if differences[at] > 0]
        test = hash((tuple(differences), tuple(scored), contest.worst.interval(), contest.best.interval()))
        return Measured(
            contest, test, *([self.candidate.ids[pairs[at][1]] for at in moved] for moved in (worse, better))
        )

    def extremes(self, measure: Measure) -> Iterator[tuple[float, float, Hashable]]:
        """Each pair's difference with its missing scores set against the candidate, and then for it."""
        old, new = self.baseline.columns[measure], self.candidate.columns[measure]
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
                update={"withheld": "multiple_testing" if contest.sign(_ALPHA) else "missing_scores"}
            )
        return difference

    def _notes(self) -> Iterator[str]:
        yield from dict.fromkeys(stopping.note(stop) for stop in self.stops if stop)
        if self.terms:
            yield "The differences have sequential intervals, which are wider and hold wherever a run stops."
        for sheet in (self.baseline, self.candidate):
            if alone := len(sheet.ids) - self.in_both:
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
