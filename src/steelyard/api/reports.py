"""Research reports: judged, diagnosed, and their citations listed."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Unpack, cast

from steelyard.analysis import diagnosis
from steelyard.analysis.comparison import refuse_unlike
from steelyard.analysis.diagnosis import ReportEvaluation
from steelyard.analysis.evaluation import evaluation
from steelyard.api.bridges import blocking
from steelyard.api.reading import RunRef, find, open_store
from steelyard.api.running import SAMPLES, ran, refuse_unknown
from steelyard.engine.evalfile import read_eval
from steelyard.engine.evaluate import notifier
from steelyard.engine.options import JudgeOptions, RunOptions
from steelyard.errors import InputError
from steelyard.files.environment import load_environment
from steelyard.files.reports import report_rows
from steelyard.files.written import PathLike, refuse_overwriting, replacing
from steelyard.nouns.run import Run
from steelyard.present.diagnosis import reports_document, write_csv
from steelyard.processes.functions import in_thread
from steelyard.store.store import Store
from steelyard.text.phrases import choices


class ReportOptions(JudgeOptions, total=False):
    citations: bool
    seed: int
    reader: str | None
    sources: PathLike | None
    allow_private: bool
    out: PathLike | None
    """A file to write: .md for the diagnoses, .csv for the ranking."""


@blocking
async def reports(*paths: PathLike, **options: Unpack[ReportOptions]) -> ReportEvaluation:
    """Judge and diagnose reports: Markdown, Word and PDF files, folders of them, or files of {topic, report} rows."""
    refuse_unknown(options, ReportOptions)
    out = options.get("out")
    _check_name(out, paths)
    load_environment()
    rows = report_rows([Path(path) for path in paths], notifier(options))
    async with judged_reports(rows, options) as (store, runs):
        return await in_thread(lambda: _written(diagnosis.diagnose(store, runs, evaluation(store, runs)), out))


@blocking
async def demo_report(**options: Unpack[ReportOptions]) -> ReportEvaluation:
    """Diagnose a short report with planted faults, from saved sources. It spends money only if `model` is given."""
    folder = SAMPLES / "report"
    fixed: ReportOptions = {"sources": folder / "sources", "model": options.get("model") or "embedded"}
    return await reports.awaitable(folder / "reports.yaml", **options | fixed)


def judged_reports(
    rows: Iterable[Any], options: ReportOptions, at: Path | None = None
) -> AbstractAsyncContextManager[tuple[Store, list[Run]]]:
    pages = {name: options.get(name) for name in ("reader", "sources", "allow_private")}
    settings = {
        "citations": options.get("citations", True),
        "seed": options.get("seed", 0),
        "pages": {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in pages.items()
            if value
        },
    }
    # A run has a `seed` of its own, which is not the sample's.
    shared = {name: value for name, value in options.items() if name in JudgeOptions.__optional_keys__}
    return ran(read_eval({"suite": rows, "report": settings}, options), cast(RunOptions, shared), at)


def diagnose(*runs: RunRef, case_id: str | None = None, out: PathLike | None = None) -> ReportEvaluation:
    """The diagnoses of stored runs that were judged as reports, or of one report in them."""
    _check_name(out, ())
    with open_store() as store:
        found = [find(store, run) for run in runs]
        for run in found[1:]:
            refuse_unlike(found[0], run)
        result = diagnosis.diagnose(store, found, evaluation(store, found))
    if case_id is not None:
        ids = [report.id for report in result.reports]
        if case_id not in ids:
            raise InputError(f"There is no report '{case_id}' in it. {choices(case_id, ids)}")
        result = result.model_copy(update={"reports": [report for report in result.reports if report.id == case_id]})
    return _written(result, out)


def _check_name(out: PathLike | None, inputs: Sequence[PathLike]) -> None:
    if out is None:
        return
    if Path(out).suffix.lower() not in (".md", ".csv"):
        raise InputError(f"{out}: end the name with .md for the diagnoses, or .csv for the ranking.")
    refuse_overwriting(out, *inputs)
    if Path(out).suffix.lower() == ".md" and any(
        Path(path).resolve() in Path(out).resolve().parents for path in inputs
    ):
        raise InputError(f"{out}: it is among the reports, and would be read as one. Write it outside their folder.")


def _written(result: ReportEvaluation, out: PathLike | None) -> ReportEvaluation:
    if out is not None:
        with replacing(Path(out)) as draft:
            if Path(out).suffix.lower() == ".csv":
                write_csv(result, draft)
            else:
                draft.write_text(reports_document(result), encoding="utf-8")
    return result
