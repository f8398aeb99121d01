"""What can be learned from stored runs. A run is given by its name, its id or its summary."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from steelyard.analysis import comparison
from steelyard.analysis.cases import case_detail, case_results
from steelyard.analysis.results import CaseDetail, CaseResult, Comparison, RunSummary
from steelyard.analysis.scoresheet import Scoresheet
from steelyard.analysis.summary import summarise
from steelyard.errors import InputError
from steelyard.files.cells import spread
from steelyard.files.environment import load_environment
from steelyard.files.written import PathLike, replacing
from steelyard.nouns.run import Run
from steelyard.present import export as exporting
from steelyard.present.markdown import comparison_document
from steelyard.store.database import NoStore
from steelyard.store.store import Store

if TYPE_CHECKING:
    import pandas

RunRef = str | RunSummary


def open_store() -> Store:
    load_environment()
    return Store(create=False)


def find(store: Store, run: RunRef) -> Run:
    return store.find(run.id if isinstance(run, RunSummary) else run)


def list_runs(name: str | None = None, limit: int | None = 20) -> list[RunSummary]:
    """The latest runs first."""
    try:
        store = open_store()
    except NoStore:
        return []
    with store:
        return [summarise(store, Scoresheet(store, run)) for run in store.runs(name, limit)]


def summary(run: RunRef) -> RunSummary:
    """A run's scores, counts, cost and worst cases."""
    with open_store() as store:
        return summarise(store, Scoresheet(store, find(store, run)))


def compare(baseline: RunRef, candidate: RunRef, out: PathLike | None = None) -> Comparison:
    """Say whether the candidate is better, and write that to `out` (.md) if it is given."""
    if out is not None and Path(out).suffix.lower() != ".md":
        raise InputError(f"{out}: a comparison is written as Markdown. End the name with .md.")
    with open_store() as store:
        first, second = find(store, baseline), find(store, candidate)
        comparison.refuse_unlike(first, second)
        [result] = comparison.compare(Scoresheet(store, first), [Scoresheet(store, second)])
    if out is not None:
        with replacing(Path(out)) as draft:
            draft.write_text(comparison_document(result), encoding="utf-8")
    return result


def cases(run: RunRef) -> Iterator[CaseResult]:
    """Each case of a run, with its answer and verdicts, read from the store as it is needed."""
    with open_store() as store:
        yield from case_results(store, find(store, run))


def show(run: RunRef, case_id: str) -> CaseDetail:
    """One case, with the judge's prompts and raw replies."""
    with open_store() as store:
        return case_detail(store, find(store, run), str(case_id))


def export(run: RunRef, out: PathLike) -> Path:
    """Write a row for each case as .jsonl, .csv or .xlsx."""
    with open_store() as store:
        found = find(store, run)
        exporting.write(found, case_results(store, found), Path(out))
    return Path(out)


def data_frame(*runs: RunRef) -> "pandas.DataFrame":
    """The rows of `export` for these runs, with a column for each score."""
    try:
        import pandas
    except ImportError:
        raise InputError("A data frame needs pandas: pip install pandas") from None
    with open_store() as store:
        found = [find(store, run) for run in runs]
        return pandas.DataFrame([spread(row) for run in found for row in exporting.rows(run, case_results(store, run))])
