"""Gates in the terminal, and a run's summary for a pull request."""

from collections import Counter

from steelyard.analysis.loop.gated import GatedEvaluation
from steelyard.analysis.results import RunSummary
from steelyard.present import words
from steelyard.present.markdown import escaped, fenced, table
from steelyard.present.screen import Screen
from steelyard.text.phrases import count, shorten

_STYLES = {"passed": "green", "failed": "bold red", "inconclusive": "yellow"}


def show_gates(screen: Screen, evaluation: GatedEvaluation) -> None:
    screen.heading("Gates", _tally(evaluation))
    for gate in evaluation.gates:
        screen.block(f"{gate.status:<12}  {gate.version}: {gate.name}", _STYLES[gate.status])
        screen.block(gate.message, "dim", indent=16)


def summary_document(evaluation: GatedEvaluation) -> str:
    runs = evaluation.runs
    title = f"Gates: {_tally(evaluation)}" if evaluation.gates else "Evaluation"
    parts = [[f"## {title}{'' if evaluation.complete else ' (incomplete run)'}"]]
    if evaluation.gates:
        rows = [(gate.status, gate.version, gate.name, gate.message) for gate in evaluation.gates]
        parts.append(table(("Result", "Version", "Gate", "Found"), rows))
    parts += [[escaped(words.verdict(comparison))] for comparison in evaluation.comparisons]
    parts += [["### Scores"], [f"- {escaped(_counted(run))}" for run in runs]]
    parts.append(table(("Mean [95% interval], cases", *(run.name for run in runs)), words.score_rows(runs)))
    gated = {gate.run_id for gate in evaluation.gates} or {runs[-1].id}
    for run in runs:
        if run.id in gated and run.worst:
            lines = [line for case in run.worst for line in (f"[{case.id}] {shorten(case.query, 100)}", case.reason)]
            parts += [[f"### Worst cases of {escaped(run.name)}"], fenced(lines)]
    notes = [f"{run.name}: {note}" for run in runs for note in run.notes]
    notes += [note for comparison in evaluation.comparisons for note in comparison.notes]
    if notes:
        parts += [["### Notes"], fenced(notes)]
    return "\n\n".join("\n".join(part) for part in parts) + "\n"


def _tally(evaluation: GatedEvaluation) -> str:
    found = Counter(gate.status for gate in evaluation.gates)
    if found["passed"] == len(evaluation.gates):
        return f"{count(found['passed'], 'gate')} passed"
    return ", ".join(f"{found[status]} {status}" for status in ("failed", "inconclusive", "passed") if found[status])


def _counted(run: RunSummary) -> str:
    part = "" if run.suite.whole else ", on part of the suite"
    return f"{run.name} ({run.id}){part}: {words.counts(run)}; {words.usage(run.usage)}; judged by {run.judge}"
