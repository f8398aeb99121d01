"""How runs follow one another: which belong to one eval, and where they stop being alike."""

from collections.abc import Iterable
from typing import Literal

from steelyard.analysis.comparison import unlike, unlike_checks
from steelyard.nouns.run import Run

Changed = Literal["suite", "rubric", "judge"]


def eval_of(run: Run) -> str:
    return run.eval_file or run.suite.path or ""


def changed(before: Run, after: Run, *, same_cases: bool) -> list[Changed]:
    """What, besides the agent, differs between two runs."""
    one, other = before.scoring(), after.scoring()
    same_rubric = one["rubric"] == other["rubric"]
    differs: dict[Changed, bool] = {
        "suite": not same_cases,
        "rubric": not same_rubric or bool(unlike_checks(before, after)),
        # A judge's prompt is made from the rubric, so with a new rubric only its name can tell.
        "judge": one["judge"] != other["judge"] if same_rubric else before.judge_label != after.judge_label,
    }
    return [what for what, does in differs.items() if does]


def baseline_for(run: Run, earlier: Iterable[Run]) -> Run | None:
    """The first of these that it can be compared with: other answers to the same eval, scored alike."""
    return next(
        (
            other
            for other in earlier
            if other.suite.whole
            and eval_of(other) == eval_of(run)
            and other.answers_id != run.answers_id
            and not unlike(other, run)
        ),
        None,
    )
