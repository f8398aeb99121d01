"""From a path to text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_path

from steelyard.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a file in whichever of the usual encodings it was saved in. Line ends are left as they are."""
    try:
        encoding = _encoding(path)
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read()


def _encoding(path: Path) -> str:
    # With no threshold, since a suite may well hold text that looks like noise.
    match = from_path(path, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(f"{path}: this is not text in a known encoding. Save it as UTF-8.")
    return "utf-8-sig" if match.encoding == "utf_8" else match.encoding
