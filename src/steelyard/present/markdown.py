"""The pieces of Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

# GitHub makes links of bare addresses and @names, whatever is escaped in them, but not inside code.
_ADDRESS = r"(?i:[a-z]{1,10}://|www\.|[a-z0-9.+-]{0,64}@)[!#-;=?-_a-{}~]*[a-zA-Z0-9/]"
_MARKUP = re.compile(rf"(?P<address>(?:{_ADDRESS})+)|[\\`*<>|&~$#]|\](?=[(:\[])|(?<!\w)_|_(?!\w)")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    head, *body = (f"| {' | '.join(escaped(cell, inline=True) for cell in row)} |" for row in (header, *rows))
    return [head, "|" + " --- |" * len(header), *body]


def fenced(lines: Iterable[str]) -> list[str]:
    """Agents' and judges' text, in which not even a bare address or an @name may come alive."""
    shown = [" ".join(line.split()) for line in lines]
    fence = "`" * max([3, *(len(run) + 1 for line in shown for run in re.findall("`+", line))])
    return [f"{fence}text", *shown, fence]


def escaped(text: str, *, inline: bool = False) -> str:
    """Users' text, which must not turn into links, images, HTML, lists or table cells."""
    line = _MARKUP.sub(lambda found: f"`{found[0]}`" if found["address"] else f"\\{found[0]}", " ".join(text.split()))
    return line if inline else re.sub(r"^(\d+(?=[.)] )|(?=[-+]))", r"\1\\", line)
