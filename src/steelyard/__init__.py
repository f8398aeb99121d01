"""Offline evaluation of AI agents: run them on a suite, judge them, and say which version is better."""

from importlib import import_module
from typing import TYPE_CHECKING

from steelyard.errors import InputError as InputError

# Names are imported when first used, so that the command starts at once.
_HOMES = {
    "analysis.results": "CaseDetail CaseResult Comparison Difference Evaluation Mean RunSummary",
    "api.blocking": "demo rejudge run",
    "api.reading": "cases compare data_frame export list_runs show summary",
    "api.starter": "init",
    "engine.options": "Progress",
    "nouns.answer": "Answer",
    "nouns.case": "Case",
    "nouns.rubric": "Rubric",
    "nouns.verdict": "Verdict",
}

if TYPE_CHECKING:
    from steelyard import aio as aio
    from steelyard.analysis.results import CaseDetail as CaseDetail
    from steelyard.analysis.results import CaseResult as CaseResult
    from steelyard.analysis.results import Comparison as Comparison
    from steelyard.analysis.results import Difference as Difference
    from steelyard.analysis.results import Evaluation as Evaluation
    from steelyard.analysis.results import Mean as Mean
    from steelyard.analysis.results import RunSummary as RunSummary
    from steelyard.api.blocking import demo as demo
    from steelyard.api.blocking import rejudge as rejudge
    from steelyard.api.blocking import run as run
    from steelyard.api.reading import cases as cases
    from steelyard.api.reading import compare as compare
    from steelyard.api.reading import data_frame as data_frame
    from steelyard.api.reading import export as export
    from steelyard.api.reading import list_runs as list_runs
    from steelyard.api.reading import show as show
    from steelyard.api.reading import summary as summary
    from steelyard.api.starter import init as init
    from steelyard.engine.options import Progress as Progress
    from steelyard.nouns.answer import Answer as Answer
    from steelyard.nouns.case import Case as Case
    from steelyard.nouns.rubric import Rubric as Rubric
    from steelyard.nouns.verdict import Verdict as Verdict
else:
    __all__ = ["InputError", "aio", *" ".join(_HOMES.values()).split()]

    def __getattr__(name):
        if name == "aio":
            return import_module("steelyard.aio")
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"steelyard.{home}"), name)
        raise AttributeError(f"module 'steelyard' has no attribute '{name}'")

    def __dir__():
        return __all__
