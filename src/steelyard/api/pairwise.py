"""Answers that are judged two at a time."""

from collections.abc import Iterable, Sequence
from typing import Unpack

from steelyard.analysis import pairwise as analysis
from steelyard.analysis.asked import Asked, asked
from steelyard.analysis.pairwise import HeadToHead, PairwiseCalibration
from steelyard.api.bridges import blocking
from steelyard.api.reading import RunRef, find, open_store
from steelyard.api.running import refuse_unknown
from steelyard.engine import pairwise, plan
from steelyard.engine.evalfile import Eval, Source, read_eval
from steelyard.engine.evaluate import working
from steelyard.engine.jobs import Jobs
from steelyard.engine.options import JudgeOptions
from steelyard.engine.pairwise import is_pairwise as is_pairwise
from steelyard.errors import InputError
from steelyard.files.suite import Suite
from steelyard.judges.pairwise import comparer
from steelyard.nouns.pair import Bout, Pair
from steelyard.store.store import Store


@blocking
async def head_to_head(
    baseline: RunRef, candidate: RunRef, eval: Source, **options: Unpack[JudgeOptions]
) -> HeadToHead:
    """Show this eval's judge two runs' answers side by side, in both orders, and count which it prefers."""
    refuse_unknown(options, JudgeOptions)
    with open_store() as store:
        first, second, settings = find(store, baseline), find(store, candidate), read_eval(eval, options)
        if plan.recorded_judges(settings):
            raise InputError(
                f"{settings.place}: recorded scores cannot compare two answers. Name an LLM judge with --model."
            )
        shared = pairwise.matches(store, first, second)
        if not shared:
            raise InputError(
                f"{first.name} ({first.id}) and {second.name} ({second.id}) have no case in common. "
                "Run both on the same suite."
            )
        bouts = [match.bout for match in shared]
        how = await _decide(bouts, pairwise.answered(store, first, second, shared), settings, store, options)
    return analysis.head_to_head(first, second, bouts, how)


async def calibrate_pairs(eval: Eval, suite: Suite, options: JudgeOptions) -> PairwiseCalibration:
    """How often the judge prefers the answer that people did, on a suite of pairwise rows."""
    rows = pairwise.read_pairs(eval, suite)
    with Store() as store:
        how = await _decide([bout for bout, _ in rows], rows, eval, store, options)
    return analysis.pairwise_calibration(rows, how)


async def _decide(
    bouts: Sequence[Bout], pairs: Iterable[tuple[Bout, Pair]], eval: Eval, store: Store, options: JudgeOptions
) -> Asked:
    async with working(eval.folder, store, options) as runtime:
        judge = await pairwise.start_judge(eval, runtime)
        jobs = Jobs(runtime, options, len(bouts), judge.concurrency)
        await pairwise.decide(pairs, comparer(judge), jobs)
    failures = [bout.preference.failure for bout in bouts if bout.preference]
    failures = [failure and store.secrets.hide(failure) for failure in failures]
    return asked(judge.label, failures, len(bouts), eval.file.max_judge_failures, jobs.stopped, jobs.usage())
