"""What the tests of files share."""

import json
from contextlib import closing

from steelyard.files.columns import Columns
from steelyard.files.suite import Suite
from steelyard.nouns.run import Selection

CHECKS = {"said": {"length": {"min": 1}}}


def read(source, columns=None, *, agents=False):
    """Each row as one mapping of its case and its answer."""
    with closing(Suite(source, Columns(columns or {}, agents_answer=agents), Selection())) as suite:
        return [json.loads(entry.case) | json.loads(entry.answer or "{}") for entry in suite.entries()]
