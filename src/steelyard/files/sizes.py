"""Refusals of files and rows that are too large to read."""

import os
from pathlib import Path

from steelyard.errors import InputError
from steelyard.nouns.answer import MAX_ANSWER_BYTES

LARGEST_ROW = MAX_ANSWER_BYTES
LARGEST_DOCUMENT_MB = 250
"""For JSON and YAML, which are held in memory whole."""


def refuse_large_file(path: Path, limit_mb: int, remedy: str) -> None:
    if os.path.isfile(path) and path.stat().st_size > limit_mb * 1_000_000:
        raise InputError(f"{path}: it is larger than {limit_mb} MB. {remedy}")


def refuse_large_row(characters: int, place: str) -> None:
    if characters > LARGEST_ROW:
        raise InputError(f"{place}: the row is over {LARGEST_ROW >> 20} MB. Shorten or remove it.")
