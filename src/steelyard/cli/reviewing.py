"""A sitting of blind review, by plain lines of input, so that it works in any terminal and through a pipe."""

import re
import sys

import steelyard
from steelyard.errors import InputError
from steelyard.present.terminal.review import CHINESE_KEYS, KEYS, show_dimension, show_item
from steelyard.present.terminal.screen import Screen, plain
from steelyard.text.phrases import in_language, say, speaking


class Sitting:
    def __init__(self, screen: Screen, queue: steelyard.ReviewQueue, rater: str, *, second: bool) -> None:
        self._screen, self._queue, self._rater, self._second = screen, queue, rater, second
        self.given: list[tuple[steelyard.ReviewItem, str]] = []
        """Each label of this sitting, as its item and dimension."""
        self.skipped: set[str] = set()

    def run(self) -> None:
        """Until the queue is done, the rater quits, or the input ends."""
        place = self._next()
        dimensions = place[0].dimensions if place else {}
        # A rubric that is written in Chinese throughout is for a rater who reads it.
        chinese = {in_language(name + each.description, "en", "zh") for name, each in dimensions.items()} == {"zh"}
        if chinese:
            self._screen.line(CHINESE_KEYS)
        with speaking("zh" if chinese else "en"):
            self._label(place)

    def _label(self, place: tuple[steelyard.ReviewItem, str] | None) -> None:
        shown = None
        while place:
            item, name = place
            if item.token != shown:
                show_item(self._screen, item)
                shown = item.token
            show_dimension(self._screen, name, item.dimensions[name])
            place = self._ask(item, name)

    def _next(self) -> tuple[steelyard.ReviewItem, str] | None:
        item = steelyard.next_to_review(self._queue, rater=self._rater, skip=self.skipped, second=self._second)
        return (item, next(iter(item.dimensions))) if item else None

    def _ask(self, item: steelyard.ReviewItem, name: str) -> tuple[steelyard.ReviewItem, str] | None:
        """Gives what to ask next."""
        low, high = item.dimensions[name].scale or (0, 0)
        while True:
            word, note = self._read(say(f"{name} ({low} to {high}): ", f"{name}（{low} 至 {high}）："))
            if word in ("q", "quit"):
                return None
            if word in ("s", "skip"):
                self.skipped.add(item.token)
                return self._next()
            if word in ("u", "undo") and self.given:
                item, name = self.given.pop()
                steelyard.undo_label(self._queue, item.token, [name], rater=self._rater)
                return item, name
            nothing = say("There is nothing to undo.", "没有可撤销的标注。")
            problem = nothing if word in ("u", "undo") else self._give(item, name, word, note)
            if not problem:
                later = list(item.dimensions)[list(item.dimensions).index(name) + 1 :]
                return (item, later[0]) if later else self._next()
            self._screen.line(problem, "yellow")

    def _give(self, item: steelyard.ReviewItem, name: str, word: str, note: str) -> str | None:
        """Says what is wrong, if it cannot be saved."""
        if not re.match(r"-$|-?\.?\d", word):
            return say(KEYS, CHINESE_KEYS)
        if re.fullmatch(r"[\d\s.,]+", note):
            return say("One score at a time: the other dimensions come next.", "一次只输入一个分数，其他维度随后再评。")
        try:
            scores = {name: None if word == "-" else word}
            steelyard.give_label(self._queue, item.token, scores, rater=self._rater, note=note)
        except InputError as error:
            return str(error)
        self.given.append((item, name))
        return None

    def _read(self, prompt: str) -> tuple[str, str]:
        """A line's first word, and the rest. The end of input is a wish to quit."""
        self._screen.console.print(plain(prompt, "cyan"), end="", soft_wrap=True)
        # As bytes, so that one that cannot be decoded does not end the sitting.
        line: str = sys.stdin.buffer.readline().decode(sys.stdin.encoding, "replace").lstrip("\ufeff")
        if not line or not sys.stdin.isatty():
            self._screen.line(line.strip())
        word, note, *_ = [*(line or "q").strip().split(None, 1), "", ""]
        return word.casefold(), note
