"""Whether a run stopped early, and how that is said."""

from steelyard.analysis.results import EarlyStop
from steelyard.analysis.scores.scoresheet import Tally
from steelyard.text.phrases import count, say


def early_stop(tally: Tally) -> EarlyStop | None:
    """None also once the run has gone on, since what it has scored is then no longer a random sample."""
    stop, total = tally.run.deciding and tally.run.deciding.stop, tally.statuses.total()
    if not stop or stop.after != total - tally.statuses["pending"] or stop.after == total:
        return None
    return EarlyStop(after=stop.after, of=total, reason=stop.reason)


def how_far(stop: EarlyStop) -> str:
    return say(f"after {stop.after:,} of {count(stop.of, 'case')}", f"完成了 {stop.of:,} 个用例中的 {stop.after:,} 个")


def note(stop: EarlyStop) -> str:
    # The reason is stored with the run, in English.
    return say(
        f"Stopped early, {how_far(stop)} taken at random, since {stop.reason}. The figures are of those cases.",
        f"结论已明确，因此提前停止：按随机顺序{how_far(stop)}。各项数字仅基于这些用例。",
    )
