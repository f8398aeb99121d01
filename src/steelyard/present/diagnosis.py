"""Diagnoses of reports: one outline, drawn in the terminal or written as Markdown; and a table of them as CSV."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from steelyard.analysis.diagnosis import Diagnosis, ReportEvaluation
from steelyard.analysis.trust.overruling import ReviewedClaim
from steelyard.files.cells import guard
from steelyard.nouns.findings import CITATIONS, REPETITION
from steelyard.present import words
from steelyard.present.markdown import escaped, table
from steelyard.present.screen import Screen
from steelyard.present.terminal import ranked, show_counts, show_next, show_notes, show_scores, show_verdicts
from steelyard.text.phrases import in_language, quoted_argument, shorten

_IN_TERMINAL = 5
_DIAGNOSES_IN_TERMINAL = 3
_STATUSES = {
    "supported": ("supported", "支持"),
    "partial": ("partly supported", "部分支持"),
    "unsupported": ("not supported", "不支持"),
    "unreachable": ("unreachable", "无法访问"),
    "unresolved": ("unresolved", "无网址"),
    "unassessed": ("not assessed", "未评估"),
    "judge_failed": ("the judge failed", "评判失败"),
}


@dataclass
class _Entry:
    text: str
    details: list[str] = field(default_factory=list)


def show_reports(screen: Screen, evaluation: ReportEvaluation, again: str | None = None) -> None:
    reports, runs = _by_rank(evaluation), evaluation.runs
    for report in reports if len(reports) <= _DIAGNOSES_IN_TERMINAL else ():
        screen.console.print()
        screen.line(shorten(report.topic, 200), "bold underline")
        screen.line(report.summary, "bold")
        for title, entries in _outline(report):
            screen.heading(title)
            shown = entries if title == _scores_title(report) else entries[:_IN_TERMINAL]
            for entry in shown:
                screen.block(shorten(entry.text, 400))
                for detail in entry.details[:4]:
                    screen.block(shorten(detail, 300), "dim", indent=4)
            if len(entries) > len(shown):
                screen.block(f"and {len(entries) - len(shown)} more, in --out FILE.md", "dim")
    if len(reports) > 1:
        screen.heading("Reports", "best first")
        screen.table(*_ranking(reports, len(runs) > 1, 40))
        show_scores(screen, runs)
        show_verdicts(screen, evaluation)
    show_counts(screen, runs)
    show_notes(screen, evaluation)
    ids = " ".join(run.id for run in runs)
    steps = [again] if again and not evaluation.complete else []
    if len(reports) > _DIAGNOSES_IN_TERMINAL:
        steps.append(f"steelyard diagnose {reports[-1].run_id} --id {quoted_argument(reports[-1].id)}")
    show_next(screen, [*steps, f"steelyard diagnose {ids} --out diagnosis.md"])


def reports_document(evaluation: ReportEvaluation) -> str:
    reports, runs = _by_rank(evaluation), evaluation.runs
    lines: list[str] = []
    if len(reports) > 1:
        lines += ["# Reports, best first", "", *table(*_ranking(reports, len(runs) > 1, 120)), ""]
    if len(runs) > 1:
        names = [
            name for name in runs[0].dimensions if any(run.dimensions[name].n for run in runs if name in run.dimensions)
        ]
        rows = [(run.name, *(words.mean(run.dimensions[name], share=False) for name in names)) for run in ranked(runs)]
        lines += [
            "# Versions, best first",
            "",
            "Means with their 95% intervals.",
            "",
            *table(("version", *names), rows),
            "",
        ]
        lines += [*(f"- {escaped(words.verdict(comparison))}" for comparison in evaluation.comparisons), ""]
    for report in reports:
        lines += [f"# {escaped(shorten(report.topic, 300))}", "", f"**{escaped(report.summary)}**", ""]
        for title, entries in _outline(report):
            lines += [f"## {title}", ""]
            for entry in entries:
                lines += [f"- {escaped(entry.text)}", *(f"  - {escaped(detail)}" for detail in entry.details)]
            lines.append("")
    standing = [runs[0].standing.text] if runs[0].standing else []
    notes = dict.fromkeys([*standing, *(note for run in runs for note in run.notes)])
    return "\n".join([*lines, f"Judge: {escaped(runs[0].judge)}", *(f"\n{escaped(note)}" for note in notes)]) + "\n"


def write_csv(evaluation: ReportEvaluation, path: Path) -> None:
    rows = [
        {
            "rank": report.rank,
            "id": report.id,
            "version": report.version,
            "topic": report.topic,
            "status": report.status,
        }
        | {"overall": report.overall, **report.scores, "section_pairs": report.section_pairs}
        | {**dict(report.citations), "summary": report.summary}
        for report in _by_rank(evaluation)
    ]
    header = list(dict.fromkeys(name for row in rows for name in row))
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        lines: list[Sequence[object]] = [header, *([row.get(name) for name in header] for row in rows)]
        for cells in lines:
            guarded = [guard(cell, workbook=False) if isinstance(cell, str) else cell for cell in cells]
            csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerow(guarded)


def _by_rank(evaluation: ReportEvaluation) -> list[Diagnosis]:
    return sorted(evaluation.reports, key=lambda report: report.rank)


def _ranking(reports: Sequence[Diagnosis], versions: bool, width: int) -> tuple[list[str], list[list[str]]]:
    def number(score: float | None) -> str:
        return "-" if score is None else f"{round(score, 2):g}"

    columns = {
        "report": [
            f"{report.rank}. {shorten(report.topic, width // (2 if in_language(report.topic, '', 'wide') else 1))}"
            for report in reports
        ],
        "id": [report.id for report in reports],
        "version": [report.version if versions else "-" for report in reports],
        "overall": [number(report.overall) for report in reports],
        REPETITION: [number(report.scores.get(REPETITION)) for report in reports],
        "supported": [
            f"{each.citations.supported} of {each.citations.total}" if each.citations.total else "-" for each in reports
        ],
        "checked": [
            f"{each.citations.checked} of {each.citations.total}" if each.citations.total else "-" for each in reports
        ],
    }
    shown = {name: cells for name, cells in columns.items() if set(cells) != {"-"}}
    return list(shown), [list(row) for row in zip(*shown.values(), strict=True)]


def _scores_title(report: Diagnosis) -> str:
    return in_language(report.topic, "Scores", "评分")


def _outline(report: Diagnosis) -> list[tuple[str, list[_Entry]]]:
    def say(english: str, chinese: str) -> str:
        return in_language(report.topic, english, chinese)

    repeats = [
        _Entry(
            f"{pair.titles[0]} / {pair.titles[1]}: {round(pair.score, 1):g}/4. {pair.explanation}",
            [f"“{quote}”" for quotes in zip(*pair.quotes, strict=False) for quote in quotes]
            or [f"“{quote}”" for side in pair.quotes for quote in side],
        )
        for pair in report.repeats
    ]
    parts = [
        (_scores_title(report), list(_scores(report))),
        (
            say("Factual risks, worst first", "事实风险（由重到轻）"),
            [_claim(risk, report.topic) for risk in report.risks],
        ),
        (
            say("Confirmed by a person", "经人工确认"),
            [_claim(claim, report.topic) for claim in report.supported if claim.overruled],
        ),
        (say("Repeated passages", "重复内容"), repeats),
        (say("Missing aspects", "缺失的方面"), list(map(_Entry, report.missing))),
        (say("Figures and strong claims with no evidence", "没有依据的数字和论断"), list(map(_Entry, report.uncited))),
        (say("For a person to check", "需要人工核实"), list(map(_Entry, report.to_check))),
        (say("For the next round of research", "下一轮研究清单"), list(map(_Entry, report.next_round))),
    ]
    return [(title, entries) for title, entries in parts if entries]


def _scores(report: Diagnosis) -> Iterator[_Entry]:
    unscored: dict[str, list[str]] = {}
    for name, score in report.scores.items():
        explanation = report.explanations.get(name, "")
        if name == CITATIONS and report.citations.total:
            counts = report.citations
            share = "" if score is None else f"{score:.0%}. "
            listed = ", ".join(
                f"{in_language(report.topic, *_STATUSES[status])} {number}" for status, number in counts if number
            )
            yield _Entry(f"{name}: {share}{explanation}", [listed])
        elif score is None:
            unscored.setdefault(explanation, []).append(name)
        else:
            yield _Entry(f"{name}: {round(score, 2):g}/{report.scales[name][1]}. {explanation}")
    for explanation, names in unscored.items():
        yield _Entry(f"{', '.join(names)}: {in_language(report.topic, 'no score', '无评分')}. {explanation}")


def _claim(claim: ReviewedClaim, topic: str) -> _Entry:
    page_says = in_language(topic, "The page says: ", "页面原文：")
    details = [
        f"{claim.url or claim.source} - {claim.explanation}",
        *(f"{page_says}“{quote}”" for quote in claim.quotes),
    ]
    if by := claim.overruled:
        was = in_language(topic, *_STATUSES[by.judge_status])
        english, chinese = f"Labelled by {by.rater}; the judge said: {was}.", f"由 {by.rater} 判定；评判器原判：{was}。"
        details.insert(0, f"{in_language(topic, english, chinese)} {by.note}".strip())
    return _Entry(f"{in_language(topic, *_STATUSES[claim.status]).capitalize()}: “{claim.claim}”", details)
