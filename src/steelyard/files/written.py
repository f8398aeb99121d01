"""Writing a file so that a failure leaves the old one whole."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from steelyard.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft beside the file, which takes its place at the end."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{path}: it cannot be written: {error.strerror}. Close it if it is open, or choose another place."
        ) from None


def refuse_overwriting(out: PathLike | None, *inputs: PathLike | None) -> None:
    if out is not None and Path(out).resolve() in [Path(path).resolve() for path in inputs if path]:
        raise InputError(
            f"{out}: this is the suite or input itself, which the result would replace. Choose another name."
        )


def write_json_lines(rows: Iterable[Any], path: Path) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        for row in rows:
            # Some readers end a line at these three.
            line = to_json(row).replace(b"\xe2\x80\xa8", b"\\u2028").replace(b"\xe2\x80\xa9", b"\\u2029")
            file.write(line.replace(b"\xc2\x85", b"\\u0085") + b"\n")
