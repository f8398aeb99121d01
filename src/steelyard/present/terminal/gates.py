"""Gates in the terminal."""

from steelyard.analysis.gates.results import GatedEvaluation
from steelyard.present.terminal.screen import Screen
from steelyard.present.wording import words

_STYLES = {"passed": "green", "failed": "bold red", "inconclusive": "yellow"}


def show_gates(screen: Screen, evaluation: GatedEvaluation) -> None:
    screen.heading("Gates", words.gate_tally(evaluation))
    for gate in evaluation.gates:
        screen.block(f"{gate.status:<12}  {gate.version}: {gate.name}", _STYLES[gate.status])
        screen.block(gate.message, "dim", indent=16)
