"""Blind review: what a rater is shown next, and the labels that they give."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic import Field

from steelyard.analysis.trust.gold import on_rubric, rubric_of
from steelyard.errors import InputError
from steelyard.nouns.case import Case
from steelyard.nouns.label import Label, dimension_named, new_label, read_score
from steelyard.nouns.record import Record
from steelyard.nouns.rubric import Dimension
from steelyard.nouns.run import Item, Run
from steelyard.nouns.trace import Step
from steelyard.store import labels, queue
from steelyard.store.queue import Queued
from steelyard.store.store import Store
from steelyard.text.phrases import choices

_SOURCE = "review"
_SHOWN = {"query", "context", "turns", "expected", "expected_actions", "expected_response_tone"}


class ReviewQueue(Record):
    run_ids: list[str]
    random: int
    doubtful: int
    done: int
    """The answers that have a label on every dimension."""


class ReviewItem(Record):
    """An answer as a rater sees it: with no score, version, id, tag or system prompt."""

    token: str
    case: Case
    steps: list[Step]
    response: str
    dimensions: dict[str, Dimension] = Field(min_length=1)
    """Those still to label, each with its scale filled in."""
    done: int
    total: int


class Review:
    """The queue of some runs. With `second`, an answer is open to a rater until they themselves have labelled it."""

    def __init__(self, store: Store, runs: list[Run], rater: str = "", *, second: bool = False) -> None:
        self._store, self._runs, self._rater, self._second = store, runs, rater, second
        self._rubric = rubric_of(runs[0])
        self._given = labels.by_answer(store)
        entries = [(entry, run) for run in runs for entry in queue.entries(store, run.answers_id)]
        self._entries = sorted(entries, key=lambda pair: (pair[0].turn, pair[0].token))

    def summary(self) -> ReviewQueue:
        random = sum(entry.reason == "random" for entry, _ in self._entries)
        return ReviewQueue(
            run_ids=[run.id for run in self._runs],
            random=random,
            doubtful=len(self._entries) - random,
            done=sum(not self._open(entry) for entry, _ in self._entries),
        )

    def next(self, skip: Collection[str]) -> ReviewItem | None:
        for entry, run in self._entries:
            if entry.token in skip or not (names := self._open(entry)):
                continue
            if self._second or queue.hold(self._store, entry, self._rater):
                return self._blind(entry, self._item(entry, run), names)
        return None

    def give(self, token: str, scores: Mapping[str, Any], note: str) -> list[Label]:
        entry, run = self._find(token)
        item = self._item(entry, run)
        fields = {"rater": self._rater, "note": note, "source": _SOURCE, "drawn": entry.reason}
        given = [
            new_label(run, item, name, score, scale=self._rubric.scale_of(name), **fields)
            for name, score in self._read(scores)
        ]
        labels.keep(self._store, given)
        return given

    def undo(self, token: str, names: Collection[str] | None) -> list[Label]:
        entry, _ = self._find(token)
        wanted = self._rubric.dimensions if names is None else set(map(self._dimension, names))
        mine = [label for name, given in self._labels(entry).items() if name in wanted for label in self._mine(given)]
        labels.drop(self._store, mine)
        return mine

    def _open(self, entry: Queued) -> list[str]:
        given = self._labels(entry)
        if self._second:
            return [name for name in self._rubric.dimensions if not self._mine(given.get(name, []))]
        return [name for name in self._rubric.dimensions if name not in given and name not in entry.in_suite]

    def _labels(self, entry: Queued) -> dict[str, list[Label]]:
        return on_rubric(self._given.get(entry.answer_key, []), self._rubric)

    def _mine(self, given: list[Label]) -> list[Label]:
        return [label for label in given if label.rater.casefold() == self._rater.casefold()]

    def _find(self, token: str) -> tuple[Queued, Run]:
        for entry, run in self._entries:
            if entry.token == token:
                return entry, run
        raise InputError(f"The review queue has no item '{token}'. Ask for the next item again.")

    def _item(self, entry: Queued, run: Run) -> Item:
        return next(self._store.judged(run.id, positions=[entry.position])).item

    def _blind(self, entry: Queued, item: Item, names: list[str]) -> ReviewItem:
        assert item.answer
        return ReviewItem(
            token=entry.token,
            case=Case(**{name: getattr(item.case, name) for name in _SHOWN}),
            # A system prompt is often just what tells two versions apart.
            steps=[step for step in item.answer.steps() if step.kind != "system"],
            response=item.answer.text(),
            dimensions={
                name: self._rubric.dimensions[name].model_copy(update={"scale": self._rubric.scale_of(name)})
                for name in names
            },
            done=self.summary().done,
            total=len(self._entries),
        )

    def _read(self, scores: Mapping[str, Any]) -> Iterator[tuple[str, float | None]]:
        for theirs, score in scores.items():
            name = self._dimension(theirs)
            try:
                yield name, None if score is None else read_score(score, name, self._rubric.scale_of(name))
            except ValueError as error:
                raise InputError(f"Nothing was saved: {error}.") from None

    def _dimension(self, name: str) -> str:
        if ours := dimension_named(name, self._rubric):
            return ours
        raise InputError(f"The rubric has no dimension '{name}'. {choices(name, self._rubric.dimensions)}")
