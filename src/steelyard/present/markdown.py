"""Markdown: a comparison, and the pieces that other documents share."""

import re
from collections.abc import Iterable, Sequence

from steelyard.analysis.results import Comparison
from steelyard.present import words


def comparison_document(comparison: Comparison) -> str:
    baseline, candidate = words.names(comparison)
    lines = [f"# {escaped(candidate)} against {escaped(baseline)}", "", escaped(words.verdict(comparison)), ""]
    rows = words.difference_rows(comparison)
    lines += table(("Measure", "Difference, 95% interval, pairs", "Winner"), rows)
    sections = {
        "Cases that fell furthest": comparison.worse,
        "Cases that rose furthest": comparison.better,
        "Changes in the agent": [line for changed in comparison.changes for line in words.change(changed)],
        "Notes": comparison.notes,
    }
    for title, entries in sections.items():
        if entries:
            lines += ["", f"## {title}", "", *(f"- {escaped(entry)}" for entry in entries)]
    return "\n".join(lines) + "\n"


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
    line = re.sub(r"[\\`*<>|&~$#]|\](?=[(:\[])|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))
    return line if inline else re.sub(r"^(\d+(?=[.)] )|(?=[-+]))", r"\1\\", line)
