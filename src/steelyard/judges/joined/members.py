"""What panels and cascades share: they are made of judges that all score the same dimensions."""

from collections.abc import Sequence

from steelyard.judges.judge import Judge, distinct


class Joined(Judge):
    def __init__(self, kind: str, members: Sequence[Judge]) -> None:
        super().__init__(members[0].rubric)
        self.members = dict(zip(distinct(member.name for member in members), members, strict=True))
        self.label = f"a {kind} of {', '.join(self.members)}"
        self.concurrency = max(member.concurrency for member in members)
        self.reads_text = any(member.reads_text for member in members)
        self.identity = {kind: [member.identity for member in members]}
        if examples := {key for member in members for key in member.identity.get("examples", ())}:
            self.identity["examples"] = sorted(examples)
