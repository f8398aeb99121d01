"""How commands end: one JSON object or text for people, and an exit status."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, NoReturn

import typer

from steelyard.errors import InputError

BAD_INPUT, INCOMPLETE, INTERRUPTED = 2, 3, 130

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the summary.")]


def print_json(value: Any) -> None:
    from pydantic_core import to_jsonable_python

    is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    print(json.dumps(to_jsonable_python(value), ensure_ascii=not is_utf8, indent=2 if sys.stdout.isatty() else None))


@contextmanager
def reported(as_json: bool) -> Iterator[None]:
    """Turns bad input into a message, with no traceback."""
    try:
        yield
    except InputError as error:
        from steelyard.present.screen import Screen
        from steelyard.text.secrets import Secrets

        message = Secrets().hide(str(error))
        Screen(stderr=True).line(f"Error: {message}", "red")
        if as_json:
            print_json({"error": message})
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        exit_interrupted()


def exit_interrupted() -> NoReturn:
    """All is saved by now. A model that is still loading or working in its thread is not waited for."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(INTERRUPTED)
