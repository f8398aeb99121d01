"""What a run must reach."""

from steelyard.nouns.record import Record


class Gates(Record):
    pass
