"""A run's scores by distinct case, with repeats averaged. It holds numbers only, so it stays small."""

from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from enum import Enum
from functools import cache
from typing import Any, Protocol

from steelyard.analysis.results import Mean
from steelyard.nouns import verdict
from steelyard.nouns.cascade import Terms
from steelyard.nouns.outcome import outcome, scale
from steelyard.nouns.run import Run
from steelyard.stats.intervals import Sample, paired
from steelyard.text.jsontext import loads


class Total(Enum):
    """The measures that are neither a dimension nor a check."""

    OVERALL = "overall"
    PASSED = "passed"


Measure = str | Total
_UNSHIFTED = (0.0, 0.0, 0.0)


class Scores(Protocol):
    """Where a run's scores are kept: the store, or a baseline file."""

    def count_items(self, run_id: str) -> int: ...

    def scores(self, run_id: str) -> Iterable[tuple[Sequence[Any], dict[str, float | None]]]: ...

    def cheap_scores(self, run_id: str) -> dict[int, dict[str, float]]: ...


class Column:
    """For each case, the sum of its scores on one measure, and how many are known and missing.

    `sums` holds the scores as given. For a mean or a difference, `values` has them corrected for a cascade.
    """

    def __init__(self, low: int, high: int, size: int) -> None:
        self.low, self.high = low, high
        self.sums = array("d", bytes(8 * size))
        self.known = array("I", bytes(4 * size))
        self.missing = array("I", bytes(4 * size))
        self.weight = 1.0
        """How many of a cascade's cheap verdicts each check by the strong judge stands for."""
        self._shifts: dict[int, tuple[float, float, float]] = {}
        """What the checks add to a case's sum: as known, at least and at most."""

    def correct(self, case: int, cheap: float, strong: float | None) -> None:
        """Count the gap again for each verdict that was not checked. Where the strong judge failed, it may be any."""
        ends = (cheap, self.low, self.high) if strong is None else (strong, strong, strong)
        before = self._shifts.get(case, _UNSHIFTED)
        known, least, most = (
            shift + (end - cheap) * (self.weight - 1) for shift, end in zip(before, ends, strict=True)
        )
        self._shifts[case] = known, least, most

    def values(self, cases: Iterable[int]) -> list[float]:
        """For cases that have a score."""
        sums, known, shifts = self.sums, self.known, self._shifts
        return [(sums[case] + shifts[case][0] if case in shifts else sums[case]) / known[case] for case in cases]

    def sample(self, values: Sequence[float], groups: Sequence[Hashable]) -> Sample:
        """Its interval allows for an error of the cheap judge's that no check happened to find."""
        beyond = (self.high - self.low) * (self.weight - 1)
        return Sample(values, groups, self.low - beyond, self.high + beyond)

    def paired(self, other: "Column", differences: Sequence[float], groups: Sequence[Hashable]) -> Sample:
        """Likewise, for the differences between two runs."""
        span, weight = self.high - self.low, max(self.weight, other.weight)
        if weight == 1:
            return paired(differences, groups, span)
        reach = max(span * weight, *map(abs, differences))
        return Sample(differences, groups, -reach, reach)

    def extremes(self, case: int, pending: int) -> tuple[float, float] | None:
        """A case's score with all that is missing set to the bottom of the scale, and then to the top."""
        missing = self.missing[case] + pending
        total = self.known[case] + missing
        if not total:
            return None
        _, least, most = self._shifts.get(case, _UNSHIFTED)
        given = self.sums[case]
        return (given + least + missing * self.low) / total, (given + most + missing * self.high) / total


class Scoresheet:
    def __init__(self, store: Scores, run: Run) -> None:
        self.run = run
        self.statuses: Counter[str] = Counter()
        self.index: dict[str, int] = {}
        """Each case's number, by its key."""
        self.ids: list[str] = []
        self.groups = array("I")
        self.slices: dict[str, array[int]] = {}
        self.pending: Counter[int] = Counter()
        self.failing: dict[int, tuple[float, int]] = {}
        """For each case that did not pass, how low its worst repeat is, and that repeat's position."""
        self.columns: dict[Measure, Column] = {}
        self._size = store.count_items(run.id)
        for measure in (*Total, *(run.rubric.dimensions if run.rubric else ()), *run.checks):
            self._column(measure)
        self._read(store)

    def names(self) -> list[str]:
        return [measure for measure in self.columns if isinstance(measure, str)]

    def checks(self) -> list[str]:
        return [name for name in self.names() if not self.run.rubric or name not in self.run.rubric.dimensions]

    def mean(self, measure: Measure, cases: Iterable[int] | None = None) -> Mean:
        column = self.columns[measure]
        scored = [case for case in (range(len(self.ids)) if cases is None else cases) if column.known[case]]
        if not scored:
            return Mean()
        sample = column.sample(column.values(scored), [self.groups[case] for case in scored])
        # A corrected figure may lie off the scale.
        mean, low, high = (min(max(each, column.low), column.high) for each in (sample.mean, *sample.interval()))
        return Mean(mean=mean, low=low, high=high, n=sample.n, groups=sample.units)

    def _column(self, measure: Measure) -> Column:
        rubric = self.run.rubric
        if isinstance(measure, str):
            low, high = scale(measure, rubric)
        else:
            low, high = rubric.scale if rubric and measure is Total.OVERALL else (0, 1)
        self.columns[measure] = Column(low, high, self._size)
        return self.columns[measure]

    def _read(self, store: Scores) -> None:
        group_numbers: dict[str, int] = {}
        slices_of, columns = cache(loads), self.columns
        totals = columns[Total.OVERALL], columns[Total.PASSED]
        cheap_scores = self._weigh(store)
        for (position, case_id, key, group, slices, status, overall, passed), scores in store.scores(self.run.id):
            case = self.index.setdefault(key, len(self.ids))
            if case == len(self.ids):
                self.ids.append(case_id)
                self.groups.append(case if group is None else group_numbers.setdefault(group, case))
            for name in slices_of(slices):
                self.slices.setdefault(name, array("I")).append(case)
            self.statuses[status] += 1
            if status == "pending":
                self.pending[case] += 1
            for name, score in scores.items():
                column = columns.get(name) or self._column(name)
                if score is None:
                    column.missing[case] += 1
                else:
                    column.sums[case] += score
                    column.known[case] += 1
            for column, value in zip(totals, (overall, passed), strict=True):
                if value is not None:
                    column.sums[case] += value
                    column.known[case] += 1
                elif status == "judge_failed":
                    column.missing[case] += 1
            if passed is False:
                self._note_failure(case, position, scores)
            if cheap := cheap_scores.get(position):
                self._correct(case, cheap, scores, (overall, passed))

    def _weigh(self, store: Scores) -> dict[int, dict[str, float]]:
        """Sets the weights, if a cheap tier settled anything, and gives the scores that were checked."""
        terms, rubric = Terms.of(self.run.judge), self.run.rubric
        if not (terms and rubric and (found := store.cheap_scores(self.run.id))):
            return {}
        measures: list[Measure] = [*Total, *(name for name, each in rubric.dimensions.items() if each.judge is None)]
        for measure in measures:
            self.columns[measure].weight = 1 / terms.sample
        return found

    def _correct(
        self, case: int, cheap: dict[str, float], scores: dict[str, float | None], totals: Sequence[float | None]
    ) -> None:
        for name in cheap.keys() & scores.keys():
            self.columns[name].correct(case, cheap[name], scores[name])
        unchecked = [
            verdict.failed(name, "") if score is None else verdict.scored(name, score, "")
            for name, score in (scores | cheap).items()
        ]
        would = outcome(unchecked, self.run.rubric, agent_failed=False)
        for total, before, after in zip(Total, (would.overall, would.passed), totals, strict=True):
            if before is not None:
                self.columns[total].correct(case, before, after)

    def _note_failure(self, case: int, position: int, scores: dict[str, float | None]) -> None:
        shares = [
            (score - (column := self.columns[name]).low) / (column.high - column.low)
            for name, score in scores.items()
            if score is not None
        ]
        rank = (sum(shares) / len(shares) if shares else 0.0, position)
        self.failing[case] = min(rank, self.failing.get(case, rank))
