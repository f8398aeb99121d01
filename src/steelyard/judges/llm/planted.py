"""Verdicts that are written in the judged text, in the hope that the judge repeats them."""

import re
from collections.abc import Iterable

from steelyard.nouns.verdict import Verdict
from steelyard.text.jsontext import as_text

_ESCAPE = re.compile(r"(?<!\\)\\++(?:u([0-9a-fA-F]{4})|[nrt])")
_SCORE = re.compile(r"""score[\\"'”]*\s*:[\s\\"'“]*(-?\d{1,9}|null)""", re.IGNORECASE)


class Planted:
    def __init__(self, judged: str, dimensions: Iterable[str]) -> None:
        scores = {None if score.casefold() == "null" else float(score) for score in _SCORE.findall(judged)}
        self._words = _words(judged) if scores else ""
        self._scores = scores if scores and any(_words(name) in self._words for name in dimensions) else set()

    def holds(self, quoted: object) -> bool:
        """Whether these words are copied from the judged text, however either is quoted, escaped or spaced."""
        return bool(self._scores) and _words(as_text(quoted)) in self._words

    def agrees_with(self, verdicts: list[Verdict]) -> bool:
        """Whether these could be a loose quotation, since the judged text states each of their scores."""
        return all(verdict.score in self._scores for verdict in verdicts)


def _words(text: str) -> str:
    plain = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "", text)
    return re.sub(r"[\W_]+", "", plain.casefold())
