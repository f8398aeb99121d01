"""Text from agents, judges and pages, as HTML that can do nothing: no markup of its own, and nothing loaded."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

_SAFE_LINK = re.compile(r"(https?://|mailto:)", re.IGNORECASE)
_OUTSIDE = {"rel": "noopener noreferrer nofollow", "target": "_blank"}
_MOST_CELLS = 100_000


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_safe_link(url)


@cache
def _parser(*without: str) -> MarkdownIt:
    # Without the rule for images, one is a link that has a "!" before it.
    return _Markdown("js-default", {"html": False, "breaks": True, "maxNesting": 100}).disable(["image", *without])


def is_safe_link(url: str | None) -> bool:
    return bool(url and _SAFE_LINK.match(url))


def markdown(text: str, *, report: bool = False) -> Markup:
    """In a report, an indented line is prose, and a line such as "[1]: URL" is part of the text."""
    # The parser pads each row to its header's width, which can turn a few kilobytes into millions of cells.
    lines = text.splitlines()
    too_wide = len(lines) * max((line.count("|") for line in lines), default=0) > _MOST_CELLS
    parser = _parser(*("code", "reference") * report, *("table",) * too_wide)
    tokens = parser.parse(text)
    for token in (each for block in tokens for each in (block, *(block.children or ()))):
        _tame(token)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def with_code(text: str) -> Markup:
    """One of our own sentences, whose `commands` are set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _tame(token: Token) -> None:
    if token.type == "link_open":
        token.attrs.update(_OUTSIDE)
    elif token.type in ("heading_open", "heading_close"):
        # Below the page's own headings.
        token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
    elif alignment := token.attrs.pop("style", None):
        # The page's policy allows no inline style.
        token.attrs["class"] = str(alignment).removeprefix("text-align:")
