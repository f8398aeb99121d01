"""Text from agents, judges and pages, as HTML that can do nothing: no markup of its own, and nothing loaded."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

_SAFE_LINK = re.compile(r"(https?://|mailto:)", re.IGNORECASE)
_OUTSIDE = {"rel": "noopener noreferrer nofollow", "target": "_blank"}


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_safe_link(url)


# Without the rule for images, one is a link that has a "!" before it.
_PARSER = _Markdown("js-default", {"html": False, "breaks": True, "maxNesting": 100}).disable("image")


def is_safe_link(url: str | None) -> bool:
    return bool(url and _SAFE_LINK.match(url))


def markdown(text: str) -> Markup:
    tokens = _PARSER.parse(text)
    for token in (each for block in tokens for each in (block, *(block.children or ()))):
        _tame(token)
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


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
