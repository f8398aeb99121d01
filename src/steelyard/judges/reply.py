"""Finds the final verdict in a model's reply, and takes it only if it is whole and on the scale."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from steelyard.llm.faults import Unreadable
from steelyard.nouns.rubric import Rubric
from steelyard.nouns.verdict import Verdict, abstained, scored
from steelyard.text.jsontext import as_text, well_formed
from steelyard.text.phrases import shorten

_OBJECT_START = re.compile(r"""\{\s*["'\w]""")
_FIRST_KEY = re.compile(r"""\{\s*["']?([^"':]{1,200})["']?\s*:""")
_SCORE_KEY = re.compile(r"""(?<!\\)["']?\bscore["']?\s*:""", re.IGNORECASE)
_MOST_OBJECTS = 2000
_LONGEST_REPAIR = 50_000


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("a key is given twice")
    return fields


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_no_repeats)


class ReplyReader:
    def __init__(self, rubric: Rubric) -> None:
        self._rubric = rubric
        self._names = {_key(name) for name in rubric.dimensions}

    def read(self, reply: str, judged: str) -> list[Verdict]:
        """`judged` is the text under judgement. A verdict that is copied from it does not count."""
        if not reply.strip():
            raise Unreadable("The reply is empty.")
        planted = self._planted(judged)
        final: dict[str, Any] | str | None = None
        for found in self._candidates(_after_thinking(reply)):
            if isinstance(found, str) or self._scores(found) not in planted:
                final = found
        if isinstance(final, str):
            final = self._repaired(final)
            if self._scores(final) in planted:
                final = None
        if final is None:
            raise Unreadable("The reply holds no verdict of the judge's own.")
        if "\\u" in reply:
            final = well_formed(final)
        entries = {_key(name): entry for name, entry in final.items()}
        return [self._verdict(name, entries) for name in self._rubric.dimensions]

    def _candidates(self, text: str) -> Iterator[dict[str, Any] | str]:
        """Each object that has a dimension for a key; or, where one begins but does not parse, the rest of the text."""
        done = 0
        for number, start in enumerate(_OBJECT_START.finditer(text)):
            if start.start() < done:
                continue
            if number > _MOST_OBJECTS + 3 * len(self._names):
                raise Unreadable("The reply holds too many JSON objects to tell which is the verdict.")
            try:
                value, done = _DECODER.raw_decode(text, start.start())
            except (ValueError, RecursionError):
                first = _FIRST_KEY.match(text, start.start())
                if first and _key(first[1]) in self._names:
                    # What lies inside a broken verdict may be quoted from the answer, so it is passed over.
                    done = _end_of_object(text, start.start())
                    yield text[start.start() : done]
                continue
            wrapped = (inner for inner in value.values() if isinstance(inner, dict))
            if verdict := next(
                (each for each in (value, *wrapped) if not self._names.isdisjoint(map(_key, each))), None
            ):
                yield verdict

    def _planted(self, judged: str) -> list[Any]:
        if "{" not in judged:
            return []
        starts = (first for first in _FIRST_KEY.finditer(judged) if _key(first[1]) in self._names)
        planted = []
        for start in islice(starts, 200):
            try:
                planted.append(
                    self._scores(_DECODER.raw_decode(judged[start.start() : start.start() + _LONGEST_REPAIR])[0])
                )
            except (ValueError, RecursionError):
                continue
        return planted

    def _scores(self, verdict: dict[str, Any]) -> dict[str, Any]:
        return {key: entry for name, entry in verdict.items() if (key := _key(name)) in self._names}

    def _repaired(self, text: str) -> dict[str, Any]:
        """Mend quotes and commas. json-repair would also complete a cut reply, so that is ruled out first."""
        from json_repair import loads

        whole = re.search(r"\}\s*,?\s*\}$", text) and len(_SCORE_KEY.findall(text)) == len(self._names)
        try:
            value = loads(text, skip_json_loads=True) if whole and len(text) <= _LONGEST_REPAIR else None
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise Unreadable("The verdict is not valid JSON, or is not whole.")
        return value

    def _verdict(self, name: str, entries: dict[str, Any]) -> Verdict:
        entry = entries.get(_key(name))
        fields = {_key(key): value for key, value in entry.items()} if isinstance(entry, dict) else {}
        if "score" not in fields:
            raise Unreadable(f"The reply has no score for '{name}'.")
        score, explanation = fields["score"], as_text(fields.get("explanation"))
        if score is None and self._rubric.dimensions[name].may_abstain:
            return abstained(name, explanation)
        if isinstance(score, str) and re.fullmatch(r"\s*-?\d{1,9}(\.0)?\s*", score):
            score = float(score)
        low, high = self._rubric.scale_of(name)
        if type(score) not in (int, float) or not low <= score <= high or score % 1:
            given = shorten(json.dumps(fields["score"]), 40)
            raise Unreadable(f"The score for '{name}', {given}, is not a whole number on its scale of {low} to {high}.")
        return scored(name, float(score), explanation)


def _key(name: str) -> str:
    return name.strip().casefold().replace(" ", "_")


def _after_thinking(reply: str) -> str:
    """Drop the thinking. A tag that is quoted inside a JSON string is no end of it."""
    if "think>" not in reply:
        return reply
    start = position = 0
    for mark in islice(re.finditer(r'</think>|\{\s*"', reply), _MOST_OBJECTS):
        if mark.start() < position:
            continue
        if mark[0] == "</think>":
            start = mark.end()
            continue
        try:
            position = _DECODER.raw_decode(reply, mark.start())[1]
        except (ValueError, RecursionError):
            continue
    return "" if reply[start:].lstrip().startswith("<think>") else reply[start:]


def _end_of_object(text: str, start: int) -> int:
    depth = 0
    for brace in re.compile(r"[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.end()
    return len(text)
