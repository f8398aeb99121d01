"""How often the gates that rest on an interval are wrong, by seeded simulation."""

import random
from datetime import UTC, datetime

import pytest
from support.project import QUALITY

from steelyard.analysis.gates.keeper import Keeper
from steelyard.analysis.scores.scoresheet import Scoresheet
from steelyard.nouns.gates import Gate
from steelyard.nouns.run import Run

TRIALS = 500
# 2.5%, and two standard errors of the simulation.
MOST = 0.025 + 2 * (0.025 * 0.975 / TRIALS) ** 0.5
RUN = Run(
    id="r",
    name="v",
    created_at=datetime.now(UTC),
    eval_file=None,
    suite={"path": None, "digest": ""},
    agent={},
    rubric=QUALITY,
    checks={},
    judge=None,
    judge_label="",
    answers_id="",
)


class Drawn:
    """Stands for the store, which would take minutes over so many runs."""

    def __init__(self, scores):
        self.values = scores

    def count_items(self, run_id):
        return len(self.values)

    def scores(self, run_id):
        for at, score in enumerate(self.values):
            status = "judge_failed" if score is None else "scored"
            yield (at, str(at), str(at), None, "[]", status, score, None), {"quality": score}


def rates(gate, draw, size):
    """`draw` gives a case's scores before and after."""
    rng, found = random.Random(size), []
    for _ in range(TRIALS):
        before, after = (Drawn(side) for side in zip(*(draw(rng) for _ in range(size)), strict=True))
        found.append(Keeper(after, Scoresheet(after, RUN), Scoresheet(before, RUN), set()).result(gate).status)
    return {status: found.count(status) / TRIALS for status in ("passed", "failed")}


@pytest.fixture(autouse=True)
def _no_advice(monkeypatch):
    """It takes most of the time, and decides nothing."""
    monkeypatch.setattr("steelyard.analysis.gates.keeper.cases_needed", lambda *_: None)


def noise(drop):
    return lambda rng: (4, 4 + rng.choices([-1, 0, 1], [0.15 + drop, 0.7 - drop, 0.15])[0])


NO_REGRESSION = Gate("no_regression", "quality", 0.2)
# In each, the true drop is just the margin.
AT_THE_MARGIN = {
    "small changes": noise(0.2),
    "rare disasters": lambda rng: (5, 1 if rng.random() < 0.05 else 5),
    "disasters that the judge refuses": lambda rng: (5, None if rng.random() < 0.05 else 5),
}


@pytest.mark.parametrize("size", [20, 100])
@pytest.mark.parametrize("kind", AT_THE_MARGIN)
def test_a_regression_as_large_as_the_margin_seldom_passes(kind, size):
    assert rates(NO_REGRESSION, AT_THE_MARGIN[kind], size)["passed"] <= MOST


def test_an_unchanged_agent_seldom_fails_and_a_much_worse_one_does():
    assert rates(NO_REGRESSION, noise(0), 20)["failed"] <= MOST
    same = rates(NO_REGRESSION, noise(0), 100)
    assert same["failed"] <= MOST
    assert same["passed"] > 0.8
    assert rates(NO_REGRESSION, noise(0.5), 50)["failed"] > 0.95


@pytest.mark.parametrize("size", [20, 100])
def test_a_mean_on_the_floor_is_seldom_called_either_way(size):
    found = rates(Gate("lower_bound", "quality", 4.6), lambda rng: (5, 1 if rng.random() < 0.1 else 5), size)
    assert max(found.values()) <= MOST
