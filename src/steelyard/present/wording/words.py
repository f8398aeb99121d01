"""Numbers and verdicts in words, the same in every output."""

from collections import Counter
from collections.abc import Sequence
from difflib import ndiff
from typing import TYPE_CHECKING, Any, overload

from steelyard.analysis.figures import difference as difference
from steelyard.analysis.figures import mean as mean
from steelyard.analysis.gates.results import GatedEvaluation
from steelyard.analysis.results import Change, Comparison, Difference, Mean, RunSummary
from steelyard.analysis.scores.scoresheet import Measure, Total
from steelyard.analysis.stopping import how_far
from steelyard.nouns.answer import Usage
from steelyard.nouns.findings import CITATIONS, REPETITION
from steelyard.nouns.rubric import OVERALL
from steelyard.present.wording.lead import Lead, Tone
from steelyard.text.jsontext import as_text
from steelyard.text.phrases import count, quoted_argument, say, shorten

if TYPE_CHECKING:
    from steelyard.analysis.trust.pairwise import HeadToHead

WITHHELD = {
    "missing_scores": ("the scores that are missing could undo it", "缺失的评分可能推翻这一结果"),
    "multiple_testing": ("with this many comparisons it could be chance", "比较的项目较多，可能只是偶然"),
}
_MEASURES = {"overall": "总分", "pass rate": "通过率", REPETITION: "内容重复", CITATIONS: "引用"}


def measure(name: Measure) -> str:
    """Our own measures are translated. A user's dimension or check keeps its name."""
    english = name if isinstance(name, str) else OVERALL if name is Total.OVERALL else "pass rate"
    return say(english, _MEASURES.get(english, english))


@overload
def measures(result: RunSummary) -> list[tuple[Measure, Mean, bool]]: ...
@overload
def measures(result: Comparison) -> list[tuple[Measure, Difference, bool]]: ...
def measures(result: RunSummary | Comparison) -> list[tuple[Measure, Any, bool]]:
    """Each measure that has a score, with its figure and whether that is a share. The headline is first."""
    listed: list[tuple[Measure, Any, bool]] = [
        (Total.OVERALL, result.overall, False),
        (Total.PASSED, result.pass_rate, True),
        *((name, figure, is_share(name, result)) for name, figure in result.dimensions.items() if name != OVERALL),
    ]
    return [each for each in listed if each[1].n]


def is_share(name: str, result: RunSummary | Comparison) -> bool:
    return name in result.checks or is_citations(name, result)


def is_citations(name: Measure, result: RunSummary | Comparison) -> bool:
    """Whether it is the share of a report's cited claims that are supported, and not a user's measure of that name."""
    return name == CITATIONS and name not in result.checks and result.scales.get(CITATIONS) == (0, 1)


def tag_means(runs: Sequence[RunSummary]) -> tuple[bool, list[dict[str, Mean]]]:
    """Whether tags go by their pass rates, and each run's tags that have that figure."""
    # The overall score, unless it would hide cases that only checks have scored.
    share = any(run.overall.n < run.pass_rate.n for run in runs) or not any(run.overall.n for run in runs)
    return share, [
        {tag: found for tag, each in run.tags.items() if (found := each.pass_rate if share else each.overall).n}
        for run in runs
    ]


def weakest(tags: dict[str, Mean], most: int) -> list[str]:
    """The lowest mean first."""
    # Where not all fit, the upper bound chooses, so that one unlucky case does not push out a tag that is surely weak.
    return sorted(sorted(tags, key=lambda tag: tags[tag].high or 0)[:most], key=lambda tag: tags[tag].mean or 0)


def ranked(runs: Sequence[RunSummary]) -> list[RunSummary]:
    return sorted(runs, key=lambda run: (not run.overall.n, -(run.overall.mean or 0), -(run.pass_rate.mean or 0)))


def score(value: float | None) -> str:
    """One answer's, which has no interval."""
    return "-" if value is None else f"{round(value, 2):g}"


def cost(usd: float | None) -> str:
    return say("cost unknown", "费用未知") if usd is None else f"${usd:,.{4 if 0 < usd < 1 else 2}f}"


def usage(spent: Usage) -> str:
    if not spent.calls:
        return say("no paid calls", "无付费调用")
    taken, given, price = f"{spent.input_tokens:,}", f"{spent.output_tokens:,}", cost(spent.cost_usd)
    return say(
        f"{count(spent.calls, 'call')}, {taken} tokens in and {given} out, {price}",
        f"{spent.calls:,} 次调用，输入 {taken} token，输出 {given} token，{price}",
    )


def counts(run: RunSummary) -> str:
    left = (
        say("not reached, as it stopped early", "个因提前停止而未运行")
        if run.stopped_early
        else say("pending", "个待处理")
    )
    parts = {
        say(f"{run.scored:,} scored", f"{run.scored:,} 个已评分"): True,
        say(count(run.agent_failures, "agent failure"), f"{run.agent_failures:,} 个智能体失败"): run.agent_failures,
        say(count(run.judge_failures, "judge failure"), f"{run.judge_failures:,} 个评判失败"): run.judge_failures,
        say(f"{run.abstained:,} not assessed", f"{run.abstained:,} 个未评估"): run.abstained,
        f"{run.pending:,} {left}": run.pending,
    }
    listed = say(", ", "，").join(text for text, shown in parts.items() if shown)
    return say(f"{count(run.cases, 'case')}: {listed}", f"共 {run.cases:,} 个用例：{listed}")


def score_rows(runs: Sequence[RunSummary]) -> list[tuple[str, ...]]:
    """Each measure that any of the runs has a score on, with a column for each run."""
    cells = [{name: mean(value, share=share) for name, value, share in measures(run)} for run in runs]
    order: dict[Measure, None] = dict.fromkeys([*Total, *(name for run in runs for name in run.dimensions)])
    return [
        (measure(name), *(each.get(name) or mean(Mean(), share=False) for each in cells))
        for name in order
        if any(name in each for each in cells)
    ]


def names(comparison: "Comparison | HeadToHead") -> tuple[str, str]:
    """Two runs of one version are told apart by their ids."""
    if comparison.baseline != comparison.candidate:
        return comparison.baseline, comparison.candidate
    return (f"{comparison.baseline} ({comparison.baseline_id})", f"{comparison.candidate} ({comparison.candidate_id})")


def difference_rows(comparison: Comparison) -> list[tuple[str, str, str]]:
    return [
        (measure(name), difference(value, share=share), _winner(comparison, value))
        for name, value, share in measures(comparison)
    ]


def _winner(comparison: Comparison, value: Difference) -> str:
    if value.winner:
        return names(comparison)[(value.difference or 0) > 0]
    return say("none: ", "无：") + say(*WITHHELD[value.withheld]) if value.withheld else ""


def lead(comparison: Comparison) -> Lead:
    headline = next((value for _, value, _ in measures(comparison)), Difference())
    tone: Tone = "plain" if not headline.winner else "good" if (headline.difference or 0) > 0 else "bad"
    return Lead(verdict(comparison), tone)


def verdict(comparison: Comparison) -> str:
    """The answer to "is it better?" in a sentence or two."""
    baseline, candidate = names(comparison)
    listed = measures(comparison)
    if not listed:
        return say(
            f"{candidate} and {baseline} have no scored case in common, so they cannot be compared.",
            f"{candidate} 与 {baseline} 没有共同的已评分用例，无法比较。",
        )
    (name, headline, share), *others = listed
    finding, figure = _finding(comparison, headline, share), f"{measure(name)} {difference(headline, share=share)}"
    sentence = say(f"{finding}: {figure}.", f"{finding}：{figure}。")
    for better in (True, False):
        clear = say(", ", "、").join(
            f"{measure(name)} ({difference(value, share=share)})"
            for name, value, share in others
            if value.winner and ((value.difference or 0) > 0) == better
        )
        if clear and not (headline.winner and ((headline.difference or 0) > 0) == better):
            sentence += say(
                f" But {candidate} is {'better' if better else 'worse'} on {clear}.",
                f"但 {candidate} 在以下方面{'更好' if better else '更差'}：{clear}。",
            )
    if stop := comparison.stopped_early:
        sentence += say(f" Stopped early, {how_far(stop)}.", f"已提前停止，{how_far(stop)}。")
    return sentence


def _finding(comparison: Comparison, headline: Difference, share: bool) -> str:
    baseline, candidate = names(comparison)
    how = say("better than", "优于") if (headline.difference or 0) > 0 else say("worse than", "不如")
    if headline.winner:
        return say(f"{candidate} is {how} {baseline}", f"{candidate} {how} {baseline}")
    if comparison.within_margin:
        margin = f"{comparison.within_margin * 100:g}%" if share else f"{comparison.within_margin:g}"
        return say(f"{candidate} is within {margin} of {baseline}", f"{candidate} 与 {baseline} 的差距在 {margin} 以内")
    if headline.withheld:
        why = say(*WITHHELD[headline.withheld])
        return say(f"{candidate} looks {how} {baseline}, but {why}", f"{candidate} 看似{how} {baseline}，但{why}")
    return say(f"No clear difference between {candidate} and {baseline}", f"{candidate} 与 {baseline} 没有明显差异")


def show_command(run_id: str, case_id: str) -> str:
    return f"steelyard show {run_id} {'-- ' * case_id.startswith('-')}{quoted_argument(case_id)}"


def change(changed: Change) -> list[str]:
    """What changed in one setting: a line, or for a long prompt the lines that differ."""
    if changed.setting.startswith("code"):
        file = changed.setting.removeprefix("code").removeprefix(".")
        edited = say("no longer used", "不再使用") if changed.candidate is None else say("edited", "已修改")
        how = say("added", "新增") if changed.baseline is None else edited
        return [f"{file}: {how}"] if file else []
    before, after = (
        say("(not set)", "（未设置）") if value is None else as_text(value)
        for value in (changed.baseline, changed.candidate)
    )
    if max(len(before), len(after)) < 80 and "\n" not in before + after:
        return [f"{changed.setting}: {before} -> {after}"]
    lines = [line for line in ndiff(before.splitlines(), after.splitlines()) if line.startswith(("+", "-"))]
    rest = len(lines) - 20
    more = [say(f"  and {count(rest, 'more line')}", f"  另有 {rest:,} 行")] if rest > 0 else []
    return [f"{changed.setting}:", *(f"  {shorten(line, 2000)}" for line in lines[:20]), *more]


def route(way: dict[str, Any]) -> str:
    """How a cascade came to take this tier's verdict."""
    english, chinese = {
        "sample": ("as part of the cascade's proof", "属于级联的验证样本"),
        "settled": ("in its proved range", "在其已验证的范围内"),
        "checked": ("as a random check on a cheaper tier", "是对低成本层级的随机抽查"),
        "passed up": ("since no cheaper tier could settle it", "因为低成本层级均无法定论"),
    }[way["route"]]
    others = say(" Also asked:", "同时询问了：") if way["others"] else ""
    return say(f"By {way['judge']}, {english}.", f"由 {way['judge']} 判定，{chinese}。") + others


def example_title(kind: str) -> str:
    return say(f"A {kind} example: ", "好的示例：" if kind == "good" else "差的示例：")


def gate_tally(evaluation: GatedEvaluation) -> str:
    found = Counter(gate.status for gate in evaluation.gates)
    if found["passed"] == len(evaluation.gates):
        return f"{count(found['passed'], 'gate')} passed"
    return ", ".join(f"{found[status]} {status}" for status in ("failed", "inconclusive", "passed") if found[status])
