"""Choose what the model reads of a source, by the words that it shares with a claim."""

import heapq
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from steelyard.local.sentences import pieces, sentences, size
from steelyard.local.wording import plain

WINDOW = 1400  # bytes; with a claim, well inside 512 tokens
FOCUS = 3  # sentences

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana, Han
_TERM = re.compile(rf"([{_UNSPACED}]+)|(\d+)|[^\W\d_{_UNSPACED}]+")
_STEM = 5


def terms(text: str) -> list[str]:
    """Numbers, the first letters of words (a stemmer for any language), and pairs of Chinese characters."""
    found = []
    for match in _TERM.finditer(unicodedata.normalize("NFKC", text).casefold()):
        if run := match[1]:
            found += [run[index : index + 2] for index in range(max(1, len(run) - 1))]
        else:
            found.append(match[2] or match[0][:_STEM])
    return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Passage:
    words: str  # what the model reads
    quote: str  # one stretch of the source, verbatim


class Source:
    """A text indexed once, in time linear in its length, for any number of claims."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._spans = [piece for span in sentences(text) for piece in pieces(text, *span)]
        self.sentences = [plain(text[start:end]) for start, end in self._spans]
        self._holders: dict[str, set[int]] = defaultdict(set)
        for index, sentence in enumerate(self.sentences):
            for term in terms(sentence):
                self._holders[term].add(index)
        self._windows = self._tile()
        self.window_count = len(self._windows)

    def focus(self, claim: str, count: int = FOCUS) -> Passage | None:
        """The few sentences that between them hold most of the claim's words, wherever they stand."""
        wanted, chosen = terms(claim), []
        while len(chosen) < count and (scores := self._overlap(wanted)):
            best = max(scores, key=lambda index: (scores[index], -index))
            chosen.append(best)
            wanted = [term for term in wanted if best not in self._holders.get(term, ())]
        return self._passage(sorted(chosen), chosen[0]) if chosen else None

    def windows(self, claim: str, count: int) -> list[Passage]:
        """The best-matching runs of sentences, best first; with no shared words, the first ones."""
        scores = self._overlap(terms(claim))
        best = heapq.nlargest(count, self._windows, key=lambda run: max(scores.get(i, 0.0) for i in run))
        return [self._passage(run, run[0]) for run in best]

    def _overlap(self, wanted: Iterable[str]) -> dict[int, float]:
        scores: dict[int, float] = defaultdict(float)
        for term in wanted:
            if holders := self._holders.get(term):
                rarity = math.log(1 + len(self.sentences) / len(holders))
                for index in holders:
                    scores[index] += rarity
        return scores

    def _passage(self, indexes: list[int], lead: int) -> Passage:
        runs = ([index for _, index in run] for _, run in groupby(enumerate(indexes), lambda p: p[1] - p[0]))
        quoted = next(run for run in runs if lead in run)
        quote = self._text[self._spans[quoted[0]][0] : self._spans[quoted[-1]][1]]
        return Passage(" ".join(self.sentences[index] for index in indexes), quote)

    def _tile(self) -> list[list[int]]:
        sizes = [size(sentence) + 1 for sentence in self.sentences]
        windows: list[list[int]] = []
        used = 0
        for index, length in enumerate(sizes):
            if not windows:
                windows.append([])
            elif used + length > WINDOW:
                windows.append([index - 1])  # overlap, for a fact that straddles the edge
                used = sizes[index - 1]
            windows[-1].append(index)
            used += length
        return windows
