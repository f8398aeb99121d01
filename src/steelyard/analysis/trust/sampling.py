"""Draws the review queue: a random sample of cases, and some on which the judge was in doubt.

Both kinds are drawn by case, with every version's answer, so that a reviewer cannot tell them apart.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from statistics import fmean

from steelyard.analysis.trust.gold import Labelled, labelled, rubric_of
from steelyard.analysis.trust.standing import votes
from steelyard.judges.joined.votes import is_doubtful
from steelyard.nouns.rubric import Rubric
from steelyard.nouns.run import Run
from steelyard.store import queue
from steelyard.store.queue import Queued
from steelyard.store.store import Store
from steelyard.text.jsontext import digest

_SAMPLE = 120
# An estimate needs ten labels for a version, on cases that share no group.
_LEAST_EACH = 15
_RANDOM_PER_DOUBTFUL = 4


@dataclass(slots=True)
class _Candidate:
    entry: Queued
    doubt: float


def draw(store: Store, runs: list[Run], sample: int | None) -> None:
    """Make the queue, or bring it up to date. `sample` counts the random answers of all versions; it only grows."""
    before = [queue.entries(store, run.answers_id) for run in runs]
    drawn = max(sum(entry.reason == "random" for entry in entries) for entries in before)
    usual = drawn or max(ceil(_SAMPLE / len(runs)), _LEAST_EACH)
    size = usual if sample is None else max(drawn, ceil(sample / len(runs)))
    versions = [_candidates(store, run) for run in runs]
    samples = [sorted(candidates)[:size] for candidates in versions]
    doubtful = _doubtful(versions, before, {lot for lots in samples for lot in lots}, size, drawn)
    for run, earlier, candidates, lots in zip(runs, before, versions, samples, strict=True):
        # Odd turns for the one kind and even ones for the other, so that no two cases share a turn.
        entries = [candidates[lot].entry._replace(turn=2 * rank + 1) for rank, lot in enumerate(lots)]
        entries += [
            candidates[lot].entry._replace(reason="doubtful", turn=turn)
            for lot, turn in doubtful.items()
            if lot in candidates
        ]
        if sorted(entries) != sorted(earlier):
            queue.replace(store, run.answers_id, entries)


def by_lot(answers: Iterable[Labelled]) -> Iterable[tuple[str, Labelled]]:
    """Each answer with its lot. Lots are equal across versions, and their order is unrelated to any score."""
    repeats: Counter[str] = Counter()
    for each in answers:
        key = each.judged.item.case.key()
        repeats[key] += 1
        yield digest(["review", key, repeats[key]]), each


def _candidates(store: Store, run: Run) -> dict[str, _Candidate]:
    rubric = rubric_of(run)
    return {
        lot: _Candidate(
            Queued(run.answers_id, each.judged.item.position, "random", 0, each.answer_key, list(each.own)),
            0.0 if each.scores() else _doubt(each, rubric),
        )
        for lot, each in by_lot(labelled(store, run))
        if each.was_judged
    }


def _doubt(each: Labelled, rubric: Rubric) -> float:
    """Summed over the dimensions: up to 1 for a score near the pass mark, and up to 3 more where votes split."""
    doubt = 0.0
    for verdict in each.judged.verdicts:
        if verdict.score is None or verdict.name not in rubric.dimensions:
            continue
        (low, high), mark = rubric.scale_of(verdict.name), rubric.pass_mark_of(verdict.name)
        if is_doubtful(verdict, rubric):
            doubt += 1 - abs(verdict.score - mark) / (high - low)
        if cast := [score for scores in votes(verdict).values() for score in scores]:
            spread = (max(cast) - min(cast)) / (high - low)
            doubt += (min(cast) < mark <= max(cast)) + (2 * spread if spread >= 0.5 else 0)
    return doubt


def _doubtful(
    versions: list[dict[str, _Candidate]], before: list[list[Queued]], sampled: set[str], size: int, drawn: int
) -> dict[str, int]:
    """The turn of each doubtful lot. Those already queued stay; more join only as the sample grows."""
    turns: dict[str, int] = {}
    doubts: defaultdict[str, list[float]] = defaultdict(list)
    for candidates, entries in zip(versions, before, strict=True):
        queued = {entry.position: entry.turn for entry in entries if entry.reason == "doubtful"}
        for lot, candidate in candidates.items():
            if lot not in sampled:
                doubts[lot].append(candidate.doubt)
                if candidate.entry.position in queued:
                    turns[lot] = queued[candidate.entry.position]
    waiting = sorted((-fmean(each), lot) for lot, each in doubts.items() if any(each) and lot not in turns)
    free = sorted(range(drawn, size), key=lambda rank: digest(["turn", rank]))
    wanted = max(size // _RANDOM_PER_DOUBTFUL - len(turns), 0)
    return turns | {lot: 2 * rank for (_, lot), rank in zip(waiting[:wanted], free, strict=False)}
