"""A comparison as Markdown."""

import re

from steelyard.analysis.results import Comparison
from steelyard.present import words


def comparison_document(comparison: Comparison) -> str:
    baseline, candidate = words.names(comparison)
    lines = [f"# {_text(candidate)} against {_text(baseline)}", "", _text(words.verdict(comparison)), ""]
    lines += ["| Measure | Difference, 95% interval, pairs | Winner |", "| --- | --- | --- |"]
    for name, value, share in words.measures(comparison):
        lines.append(
            f"| {_text(name)} | {words.difference(value, share=share)} | {_text(words.winner(comparison, value))} |"
        )
    sections = {
        "Cases that fell furthest": comparison.worse,
        "Cases that rose furthest": comparison.better,
        "Changes in the agent": [line for changed in comparison.changes for line in words.change(changed)],
        "Notes": comparison.notes,
    }
    for title, entries in sections.items():
        if entries:
            lines += ["", f"## {title}", "", *(f"- {_text(entry)}" for entry in entries)]
    return "\n".join(lines) + "\n"


def _text(text: str) -> str:
    """Users' text, which must not turn into links, images, HTML, lists or table cells."""
    return re.sub(r"[\\`*<>|&~$#]|\](?=[(:\[])|(?<!\w)_|_(?!\w)|^[-+]", r"\\\g<0>", " ".join(text.split()))
