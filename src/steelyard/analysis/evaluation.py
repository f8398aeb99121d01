"""Sums up runs that were made together."""

from steelyard.analysis.comparison import compare
from steelyard.analysis.results import Evaluation
from steelyard.analysis.scoresheet import Scoresheet
from steelyard.analysis.summary import summarise
from steelyard.nouns.run import Run
from steelyard.store.store import Store


def evaluation(store: Store, runs: list[Run]) -> Evaluation:
    """Each later run is compared with the first."""
    sheets = [Scoresheet(store, run) for run in runs]
    return Evaluation(runs=[summarise(store, sheet) for sheet in sheets], comparisons=compare(sheets[0], sheets[1:]))
