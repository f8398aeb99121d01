"""The outline of one run."""

from collections.abc import Iterator

from steelyard.analysis.results import Mean, RunSummary
from steelyard.analysis.scores.kept import sheet_of
from steelyard.analysis.scores.scoresheet import Scoresheet, Total
from steelyard.analysis.shortfalls import worst_answers
from steelyard.analysis.summary import summary_of
from steelyard.nouns.run import Run
from steelyard.present.charts import pictures
from steelyard.present.documents import parts
from steelyard.present.documents.outline import Block, Charts, Document, Heading, Paragraph, Table
from steelyard.present.wording import words
from steelyard.present.wording.lead import Lead
from steelyard.store.store import Store
from steelyard.text.phrases import count, say

_MOST_TAGS = 20
_MOST_TRIES = 5
_WORST = 5


def run_outline(store: Store, run: Run) -> Document:
    sheet = sheet_of(store, run)
    summary = summary_of(store, run, sheet)
    blocks = [
        _lead(summary),
        *parts.grounds([summary]),
        *_scores(summary, sheet),
        *_tags(summary),
        *_repeats(summary),
        *_worst(store, sheet),
    ]
    return Document(run.name, f"{say('Evaluation of one run', '运行评估')} · {parts.started(summary)}", blocks)


def _lead(summary: RunSummary) -> Lead:
    name, found = summary.name, []
    if summary.overall.n and summary.scale:
        overall, (low, high) = words.mean(summary.overall, share=False), summary.scale
        found.append(
            say(f"scores {overall} overall, on a scale of {low} to {high}", f"总分为 {overall}（{low} 至 {high} 分）")
        )
    if summary.pass_rate.n:
        rate = words.mean(summary.pass_rate, share=True)
        found.append(say(f"has a pass rate of {rate}", f"通过率为 {rate}"))
    if not found:
        return Lead(say(f"{name} has no overall score or pass rate.", f"{name} 没有总分和通过率。"), "warn")
    sentence = say(f"{name} {', and '.join(found)}.", f"{name} 的{'，'.join(found)}。")
    return Lead(sentence, "plain" if summary.status == "complete" else "warn")


def _scores(summary: RunSummary, sheet: Scoresheet) -> Iterator[Block]:
    if words.measures(summary):
        yield Heading(say("Scores", "得分"), note=parts.mean_heading())
        yield parts.means(summary)
    if blank := ", ".join(words.measure(name) for name, mean in summary.dimensions.items() if not mean.n):
        yield Paragraph(say(f"No score for: {blank}", f"无评分：{blank}"), "quiet")
    if histograms := pictures.histograms(sheet):
        rows = [
            (words.measure(measure), " · ".join(f"{mark:g}: {n:,}" for mark, n in counts.items() if n))
            for measure, counts in pictures.spreads(sheet).items()
        ]
        header = say("Measure", "指标"), say("Score: cases", "得分：用例数")
        yield Heading(say("Spread of scores", "得分分布"), note=say("Cases at each score", "各得分的用例数"))
        yield Charts(histograms, 2, Table(header, rows))


def _tags(summary: RunSummary) -> Iterator[Block]:
    _, [slices] = words.tag_means([summary])
    if shown := {tag: summary.tags[tag] for tag in words.weakest(slices, _MOST_TAGS)}:
        rows = [
            (tag, words.mean(each.overall, share=False), words.mean(each.pass_rate, share=True))
            for tag, each in shown.items()
        ]
        first = say(
            f"Tag, the weakest {len(rows)} of {len(slices):,}", f"标签（{len(slices):,} 个中最弱的 {len(rows)} 个）"
        )
        header = first if len(rows) < len(slices) else say("Tag", "标签"), *map(words.measure, Total)
        yield Heading(say("By tag", "按标签"), note=say("The weakest first", "由弱到强"))
        yield parts.fitting(
            lambda width: filter(None, [pictures.tags(summary, width=width, most=_MOST_TAGS)]), Table(header, rows)
        )


def _repeats(summary: RunSummary) -> Iterator[Block]:
    if not (found := summary.repeats) or not found.pass_all:
        return
    tries = sorted({*list(found.pass_all)[:_MOST_TRIES], max(found.pass_all)})
    header = say("Tries", "尝试次数"), say("All pass", "全部通过"), say("At least one passes", "至少一次通过")
    rows = [
        (str(k), *(words.mean(by_k.get(k, Mean()), share=True) for by_k in (found.pass_all, found.pass_any)))
        for k in tries
    ]
    note = say(
        "Repeats of a case are averaged, so n counts distinct cases", "同一用例的多次运行取平均，n 为不同用例的个数"
    )
    yield Heading(say("Repeats", "重复运行"), note=note)
    yield Table(header, rows)
    if flaky := len(found.flaky):
        english = f"{count(flaky, 'case')} passed on some tries and failed on others."
        yield Paragraph(say(english, f"{flaky:,} 个用例时而通过，时而不通过。"), "quiet")


def _worst(store: Store, sheet: Scoresheet) -> Iterator[Block]:
    worst, failing = sheet.worst(_WORST), len(sheet.failing)
    if worst:
        note = say(
            f"{len(worst)} of the {failing:,} that did not pass", f"{failing:,} 个未通过用例中的 {len(worst)} 个"
        )
        yield Heading(say("Worst cases", "最差的用例"), note=note)
    answers = dict(worst_answers(store, sheet, worst))
    for judged in (answers[case] for case in worst):
        overall = judged.outcome.overall
        yield from parts.case(judged, sheet.run, "" if overall is None else f"{words.measure('overall')} {overall:.2f}")
