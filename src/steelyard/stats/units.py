"""Which things are one unit, where several groupings each tie some of them together."""

from collections.abc import Hashable, Sequence


def units(ties: Sequence[tuple[Hashable, Hashable]]) -> list[Hashable]:
    """For each tie, a label that it shares with every tie that it is joined to, however indirectly."""
    leader: dict[Hashable, Hashable] = {}

    def find(label: Hashable) -> Hashable:
        while (above := leader.setdefault(label, label)) != label:
            leader[label] = leader[above]  # which shortens the way for next time
            label = leader[label]
        return label

    for first, second in ties:
        leader[find(second)] = find(first)
    return [find(first) for first, _ in ties]
