"""Results as charts. On a page, `link` gives the address of the cases behind a mark."""

from collections.abc import Callable

from steelyard.analysis.results import Comparison, Mean, RunSummary
from steelyard.analysis.scores.scoresheet import Measure, Scoresheet, Total
from steelyard.analysis.scores.spread import Spread
from steelyard.nouns.rubric import OVERALL
from steelyard.present.charts import kinds
from steelyard.present.charts.kinds import Bar, Span, Spoke
from steelyard.present.charts.svg import Chart
from steelyard.present.wording import words
from steelyard.text.phrases import say

Link = Callable[..., str | None]
SHARE = (0, 1)
_MOST_TAGS = 20


def _nowhere(**_: object) -> None:
    return None


def scale_of(measure: Measure, summary: RunSummary) -> tuple[int, int]:
    if isinstance(measure, str):
        return summary.scales[measure]
    return summary.scale if summary.scale and measure is Total.OVERALL else SHARE


def span(label: str, mean: Mean, *, share: bool, link: str | None = None, change: str | None = None) -> Span:
    said = words.mean(mean, share=share)
    return Span(label, mean.mean or 0, mean.low or 0, mean.high or 0, said, link=link, change=change)


def means(summary: RunSummary, link: Link = _nowhere, width: int = 560) -> list[Chart]:
    """A chart for each scale."""
    by_scale: dict[tuple[tuple[int, int], bool], list[Span]] = {}
    for measure, mean, share in words.measures(summary):
        by_scale.setdefault((scale_of(measure, summary), share), []).append(
            span(words.measure(measure), mean, share=share, link=link(measure=measure))
        )
    return [
        kinds.intervals(_scale_title(ends, share), spans, ends, share=share, width=width)
        for (ends, share), spans in by_scale.items()
    ]


def histograms(sheet: Scoresheet, link: Link = _nowhere) -> list[Chart]:
    """Of the overall score and each dimension. A check is only met or not, so its mean says all."""
    rubric = sheet.run.rubric
    shown: list[Measure] = [Total.OVERALL, *(name for name in rubric.dimensions if name != OVERALL)] if rubric else []
    spreads = {measure: Spread(sheet.columns[measure]).counts for measure in shown}
    return [
        kinds.histogram(
            words.measure(measure),
            [Bar(f"{mark:g}", cases, link=link(measure=measure, score=f"{mark:g}")) for mark, cases in counts.items()],
        )
        for measure, counts in spreads.items()
        if any(counts.values())
    ]


def tags(summary: RunSummary, link: Link = _nowhere, width: int = 560, most: int = _MOST_TAGS) -> Chart | None:
    """The weakest first, against the run's own mean."""
    share = not summary.overall.n
    found = {tag: mean for tag, each in summary.tags.items() if (mean := each.pass_rate if share else each.overall).n}
    if not found:
        return None
    # Where not all fit, the upper bound chooses, so that one unlucky case does not push out a tag that is surely weak.
    weakest = sorted(sorted(found, key=lambda tag: found[tag].high or 0)[:most], key=lambda tag: found[tag].mean or 0)
    name = words.measure(Total.PASSED if share else Total.OVERALL)
    some = say(f", the weakest {most} of {len(found):,}", f"，{len(found):,} 个中最弱的 {most} 个") * (
        len(found) > most
    )
    return kinds.intervals(
        say(f"{name.capitalize()} by tag{some}", f"各标签的{name}{some}"),
        [span(tag, found[tag], share=share, link=link(tag=tag)) for tag in weakest],
        SHARE if share else summary.scale,
        mark=(summary.pass_rate if share else summary.overall).mean,
        share=share,
        width=width,
    )


def differences(comparison: Comparison, link: Link = _nowhere, width: int = 560) -> list[Chart]:
    """A chart of the scores, and one of the shares."""
    by_kind: dict[bool, list[Span]] = {}
    for measure, gap, share in words.measures(comparison):
        colour, sign = (
            ("other", "") if not gap.winner else ("good", "▲ ") if (gap.difference or 0) > 0 else ("bad", "▼ ")
        )
        said = sign + words.difference(gap, share=share)
        by_kind.setdefault(share, []).append(
            Span(
                words.measure(measure),
                gap.difference or 0,
                gap.low or 0,
                gap.high or 0,
                said,
                colour,
                link(measure=measure),
            )
        )
    titles = {False: say("Change in scores", "得分的变化"), True: say("Change in pass rates", "通过率的变化")}
    return [kinds.intervals(titles[share], spans, share=share, width=width) for share, spans in by_kind.items()]


def radar(comparison: Comparison, baseline: RunSummary, candidate: RunSummary, link: Link = _nowhere) -> Chart | None:
    """None with fewer than three dimensions and checks."""
    spokes, names = [], words.names(comparison)
    for name, gap in comparison.dimensions.items():
        if gap.n and name != OVERALL:
            low, high = candidate.scales[name]
            before, after = baseline.dimensions[name], candidate.dimensions[name]
            said = " → ".join(words.mean(each, share=name in comparison.checks) for each in (before, after))
            shares = [((each.mean or 0) - low) / (high - low) for each in (before, after)]
            spokes.append(Spoke(name, shares[0], shares[1], said, link(measure=name)))
    return kinds.radar(say("The shape of each version", "两个版本的轮廓"), spokes, *names) if len(spokes) > 2 else None


def _scale_title(ends: tuple[int, int], share: bool) -> str:
    if share:
        return say("Pass rates", "通过率")
    return say(f"Scores, {ends[0]} to {ends[1]}", f"得分（{ends[0]} 至 {ends[1]}）")
