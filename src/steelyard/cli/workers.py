"""The commands for work on many machines."""

from collections.abc import Callable
from typing import Annotated, Unpack

from typer import Option

import steelyard
from steelyard.cli.options import BuildFlags, RunName
from steelyard.cli.output import AsJson, emit, evaluate


def worker(
    broker: Annotated[str, Option(metavar="URL", help="A Redis server: redis://HOST:6379/0.")],
    slots: Annotated[
        int | None, Option(metavar="N", help="Cases at once for each agent here. By default, its `concurrency`.")
    ] = None,
) -> None:
    """Work on the runs that are handed to a broker, until stopped."""
    steelyard.worker(broker, slots=slots)


def attach(run: RunName, as_json: AsJson = False, **files: Unpack[BuildFlags]) -> None:
    """Follow a run that workers are on. When they are done, sum it up and apply its gates."""
    evaluate(
        steelyard.attach, run, as_json=as_json, again="the command that handed the run over, with --resume", **files
    )


def cancel(run: RunName, as_json: AsJson = False) -> None:
    """Stop the workers on a run. What is finished is kept."""
    result = steelyard.cancel(run)
    lines = [
        f"{each.name} ({each.id}) had finished."
        if not each.pending
        else f"{each.name} ({each.id}) is cancelled, with {each.pending:,} of {each.cases:,} cases left for --resume."
        for each in result.runs
    ]
    emit(result, as_json, "\n".join(lines))


COMMANDS: tuple[Callable[..., None], ...] = (worker, attach, cancel)
