"""Numbers and verdicts in words, the same in every output."""

from collections.abc import Iterator, Sequence
from difflib import ndiff

from steelyard.analysis.figures import difference as difference
from steelyard.analysis.figures import mean as mean
from steelyard.analysis.results import Change, Comparison, Difference, Mean, RunSummary
from steelyard.analysis.stopping import how_far
from steelyard.nouns.answer import Usage
from steelyard.text.jsontext import as_text
from steelyard.text.phrases import count, quoted_argument, shorten

_WITHHELD = {
    "missing_scores": "the scores that are missing could undo it",
    "multiple_testing": "with this many comparisons it could be chance",
}


def cost(usd: float | None) -> str:
    return "cost unknown" if usd is None else f"${usd:,.{4 if 0 < usd < 1 else 2}f}"


def usage(spent: Usage) -> str:
    if not spent.calls:
        return "no paid calls"
    tokens = f"{spent.input_tokens:,} tokens in and {spent.output_tokens:,} out"
    return f"{count(spent.calls, 'call')}, {tokens}, {cost(spent.cost_usd)}"


def counts(run: RunSummary) -> str:
    parts = {
        f"{run.scored:,} scored": True,
        count(run.agent_failures, "agent failure"): run.agent_failures,
        count(run.judge_failures, "judge failure"): run.judge_failures,
        f"{run.abstained:,} not assessed": run.abstained,
        f"{run.pending:,} {'not reached, as it stopped early' if run.stopped_early else 'pending'}": run.pending,
    }
    return f"{count(run.cases, 'case')}: {', '.join(text for text, shown in parts.items() if shown)}"


def score_rows(runs: Sequence[RunSummary]) -> list[tuple[str, ...]]:
    """Each measure that any of the runs has a score on, with a column for each run."""
    names = dict.fromkeys(name for run in runs for name in run.dimensions if name != "overall")
    checks = {name for run in runs for name in run.checks}
    measures = [("overall", False, [run.overall for run in runs]), ("pass rate", True, [run.pass_rate for run in runs])]
    measures += [(name, name in checks, [run.dimensions.get(name, Mean()) for run in runs]) for name in names]
    return [
        (name, *(mean(each, share=share) for each in means))
        for name, share, means in measures
        if any(each.n for each in means)
    ]


def names(comparison: Comparison) -> tuple[str, str]:
    """Two runs of one version are told apart by their ids."""
    if comparison.baseline != comparison.candidate:
        return comparison.baseline, comparison.candidate
    return (f"{comparison.baseline} ({comparison.baseline_id})", f"{comparison.candidate} ({comparison.candidate_id})")


def measures(comparison: Comparison) -> Iterator[tuple[str, Difference, bool]]:
    """Each difference that has pairs, with its name and whether it is of a share. The headline is first."""
    listed = [("overall", comparison.overall, False), ("pass rate", comparison.pass_rate, True)]
    listed += [
        (name, value, name in comparison.checks) for name, value in comparison.dimensions.items() if name != "overall"
    ]
    return (measure for measure in listed if measure[1].n)


def difference_rows(comparison: Comparison) -> list[tuple[str, str, str]]:
    return [
        (name, difference(value, share=share), _winner(comparison, value))
        for name, value, share in measures(comparison)
    ]


def _winner(comparison: Comparison, value: Difference) -> str:
    if value.winner:
        return names(comparison)[(value.difference or 0) > 0]
    return f"none: {_WITHHELD[value.withheld]}" if value.withheld else ""


def verdict(comparison: Comparison) -> str:
    """The answer to "is it better?" in a sentence or two."""
    baseline, candidate = names(comparison)
    listed = list(measures(comparison))
    if not listed:
        return f"{candidate} and {baseline} have no scored case in common, so they cannot be compared."
    (name, headline, share), *others = listed
    figure = f"{name} {difference(headline, share=share)}"
    ahead = (headline.difference or 0) > 0
    than = f"{'better' if ahead else 'worse'} than {baseline}"
    if headline.winner:
        sentence = f"{candidate} is {than}: {figure}."
    elif comparison.within_margin:
        margin = f"{comparison.within_margin * 100:g}%" if share else f"{comparison.within_margin:g}"
        sentence = f"{candidate} is within {margin} of {baseline}: {figure}."
    elif headline.withheld:
        sentence = f"{candidate} looks {than}, but {_WITHHELD[headline.withheld]}: {figure}."
    else:
        sentence = f"No clear difference between {candidate} and {baseline}: {figure}."
    for better in (True, False):
        clear = [
            f"{name} ({difference(value, share=share)})"
            for name, value, share in others
            if value.winner and ((value.difference or 0) > 0) == better
        ]
        if clear and not (headline.winner and ahead == better):
            sentence += f" But {candidate} is {'better' if better else 'worse'} on {', '.join(clear)}."
    if comparison.stopped_early:
        sentence += f" Stopped early, {how_far(comparison.stopped_early)}."
    return sentence


def show_command(run_id: str, case_id: str) -> str:
    return f"steelyard show {run_id} {'-- ' * case_id.startswith('-')}{quoted_argument(case_id)}"


def change(changed: Change) -> list[str]:
    """What changed in one setting: a line, or for a long prompt the lines that differ."""
    if changed.setting.startswith("code"):
        file = changed.setting.removeprefix("code").removeprefix(".")
        how = "added" if changed.baseline is None else "no longer used" if changed.candidate is None else "edited"
        return [f"{file}: {how}"] if file else []
    before, after = (
        "(not set)" if value is None else as_text(value) for value in (changed.baseline, changed.candidate)
    )
    if max(len(before), len(after)) < 80 and "\n" not in before + after:
        return [f"{changed.setting}: {before} -> {after}"]
    lines = [line for line in ndiff(before.splitlines(), after.splitlines()) if line.startswith(("+", "-"))]
    more = [f"  and {count(len(lines) - 20, 'more line')}"] if len(lines) > 20 else []
    return [f"{changed.setting}:", *(f"  {shorten(line, 2000)}" for line in lines[:20]), *more]
