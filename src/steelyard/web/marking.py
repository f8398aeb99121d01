"""Sanitised Markdown in which passages are marked.

A passage is known by its place in the source, which the parser does not keep. So signs are put at its ends, go through
the parser as text, and are then swapped for markup. They are noncharacters, which not even an entity can spell.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup, escape

from steelyard.web import markup

_OPEN, _CLOSE, _END, _LETTER = "\ufdd0\ufdd1\ufdd2\ufdd3"
_SIGNS = re.compile("[\ufdd0-\ufdd3]")
_SIGN = re.compile(f"([{_OPEN}{_CLOSE}])(\\d+){_END}")
_PIECE = re.compile(f"(<[^>]*>|[{_OPEN}{_CLOSE}]\\d+{_END})")
# What has its meaning only at the start or the end of a line, and so must stay outside the signs.
_OPENING = re.compile(r"(?:[\s>|*_]|[-+]\s|#{1,6}\s|\d{1,9}[.)]\s)*+")
_CLOSING = " \t\r\n|*_"
_RULE = re.compile(r"[-=:|\s]*+\Z|```|~~~")
# CommonMark does not close bold type between a stop and a letter, as Chinese often has it. A sign counts as a letter.
_BOLD = re.compile(r"(?<!\*)\*\*(?=[^\s*])([^*\n]++)(?<!\s)\*\*(?!\*)")


@dataclass(frozen=True)
class Marked:
    start: int
    end: int
    id: str
    classes: str
    after: Markup


def marked(text: str, part: slice, passages: Sequence[Marked]) -> Markup:
    """Of `text[part]`. Passages may overlap each other, and any markup."""
    source = _SIGNS.sub("\ufffd", text[part])
    pieces, done = [], 0
    for place, sign in sorted(_signs(source, part.start, passages), key=lambda placed: placed[0]):
        pieces += [source[done:place], sign]
        done = place
    signed = _BOLD.sub(f"**{_LETTER}\\1{_LETTER}**", "".join(pieces) + source[done:])
    html = str(markup.markdown(signed, report=True)).replace(_LETTER, "")
    return Markup("".join(_swapped(html, passages)))


def _signs(source: str, offset: int, passages: Sequence[Marked]) -> Iterator[tuple[int, str]]:
    for number, passage in enumerate(passages):
        start, end = max(passage.start - offset, 0), min(passage.end - offset, len(source))
        if (
            start < end
            and (opening := _OPENING.match(source, start, end))
            and not _RULE.match(source, opening.end(), end)
        ):
            start = opening.end() - (source[opening.end() - 1 : opening.end()] == "\\")
            yield start, f"{_OPEN}{number}{_END}"
            yield start + len(source[start:end].rstrip(_CLOSING)), f"{_CLOSE}{number}{_END}"


def _swapped(html: str, passages: Sequence[Marked]) -> Iterator[str]:
    """Each run of text gets a span of its own, so that tags nest whatever a passage crosses."""
    # The parser drops some text, such as a row's extra cells, and with it one end of a passage.
    pieces = _PIECE.split(html)
    closed = {int(sign[2]) for piece in pieces if (sign := _SIGN.fullmatch(piece)) and sign[1] == _CLOSE}
    active: dict[int, Marked] = {}
    waiting: list[Marked] = []
    named: set[str] = set()
    in_link = False
    for piece in pieces:
        if piece.startswith("<"):
            in_link = piece.startswith("<a ") or (in_link and piece != "</a>")
            yield _SIGN.sub("", piece)
        elif not (sign := _SIGN.fullmatch(piece)):
            classes = " ".join(dict.fromkeys(passage.classes for passage in active.values()))
            yield f'<span class="{escape(classes)}">{piece}</span>' if classes and piece.strip() else piece
        elif sign[1] == _CLOSE:
            active.pop(int(sign[2]), None)
            waiting.append(passages[int(sign[2])])
        else:
            number = int(sign[2])
            if (name := passages[number].id) not in named:
                named.add(name)
                yield f'<span class="spot" id="{escape(name)}"></span>'
            if number in closed:
                active[number] = passages[number]
            else:
                waiting.append(passages[number])
        if not in_link:
            yield from (passage.after for passage in waiting)
            waiting.clear()
