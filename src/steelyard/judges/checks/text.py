"""The rules of a check that need nothing but the answer. Each gives what is wrong, or None."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from steelyard.nouns.check import Check
from steelyard.text.jsontext import loads
from steelyard.text.phrases import count, shorten

PATTERN_SECONDS = 1.5


class CannotCheck(Exception):
    """The rule itself failed, which says nothing about the answer."""


def text_problems(check: Check, text: str) -> Iterator[str]:
    if check.contains:
        folded = _folded(text, check)
        if absent := [part for part in check.contains if _folded(part, check) not in folded]:
            yield f"It does not contain {', '.join(f'“{part}”' for part in absent)}."
    for pattern in check.forbidden or ():
        matches = (_search(pattern, form, check) for form in dict.fromkeys((text, _plain(text))))
        if (found := next((match for match in matches if match is not None), None)) is not None:
            yield f"It contains “{shorten(found, 80)}”, which is forbidden."
    if check.length and len(text) < check.length.min:
        yield f"It has {count(len(text), 'character')}, under the {check.length.min:,} required."
    if check.length and check.length.max is not None and len(text) > check.length.max:
        yield f"It has {count(len(text), 'character')}, over the {check.length.max:,} allowed."
    if check.json_schema is not None and (problem := _schema_problem(check.json_schema, text)):
        yield problem


def _plain(text: str) -> str:
    """Full-width digits and curly apostrophes are the same text to a reader."""
    return unicodedata.normalize("NFKC", text).replace("’", "'")


def _folded(text: str, check: Check) -> str:
    return _plain(text) if check.match_case else _plain(text).casefold()


def _search(pattern: str, text: str, check: Check) -> str | None:
    import regex

    flags = regex.MULTILINE | (0 if check.match_case else regex.IGNORECASE)
    try:
        found = regex.search(pattern, text, flags, timeout=PATTERN_SECONDS)
    except TimeoutError:
        raise CannotCheck(
            f"The pattern {pattern!r} took over {PATTERN_SECONDS} s on this answer. Simplify it."
        ) from None
    return found[0] if found else None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"JSON has no {name}")


def _schema_problem(schema: dict[str, Any], text: str) -> str | None:
    from jsonschema import exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    fenced = re.fullmatch(r"```\w*[ \r]*\n(.*)```", text.strip(), re.DOTALL)
    source = fenced[1] if fenced else text
    try:
        value = loads(source)
        # Our own reader forgives what the program that gets this answer would not.
        json.loads(source, parse_constant=_refuse_constant)
    except ValueError as error:
        return f"It is not JSON: {error}."
    # With an empty registry, a `$ref` fetches nothing from the network.
    validator = validators.validator_for(schema)(schema, registry=Registry())
    try:
        worst = exceptions.best_match(validator.iter_errors(value))
    except (Unresolvable, RecursionError, re.error) as error:
        raise CannotCheck(f"The schema cannot be applied: {shorten(str(error))}. Put each `$ref` inside it.") from None
    return f"At {worst.json_path}: {shorten(worst.message)}." if worst else None
