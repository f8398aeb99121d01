"""Labels outlast a new run of the agents: the answers that they are about still show how good the judge is."""

from collections.abc import Iterator

from steelyard.analysis.likeness import scored_alike
from steelyard.analysis.trust.labelled import Labelled, labelled
from steelyard.nouns.label import Label
from steelyard.nouns.run import Run
from steelyard.store.store import Store


def labelled_earlier(
    store: Store, runs: list[Run], given: dict[str, list[Label]], held: set[str]
) -> Iterator[tuple[Run, Labelled]]:
    """Once each, the labelled answers that this judge scored in the eval's other runs, but for the `held` keys."""
    if not (wanted := given.keys() - held):
        return
    stored = store.runs()
    answers_of = {run.id: run.answers_id for run in stored}
    places: dict[str | None, set[int]] = {}
    for label in (label for key in wanted for label in given[key]):
        places.setdefault(answers_of.get(label.run_id), set()).add(label.position)
    for run in scored_alike(runs[0], (run for run in stored if run.answers_id in places)):
        for each in labelled(store, run, places[run.answers_id], given):
            if each.answer_key in wanted and each.stored:
                wanted.remove(each.answer_key)
                yield run, each
