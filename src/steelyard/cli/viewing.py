"""The command that opens the dashboard."""

import os
import sys
from typing import Annotated

from typer import Option

import steelyard
from steelyard.cli.output import AsJson, emit


def view(
    port: Annotated[int | None, Option(metavar="N", min=0, max=65535, help="7878 by default, or any free one.")] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Beyond loopback, a token is needed.")
    ] = "127.0.0.1",
    allow_hosts: Annotated[
        list[str] | None,
        Option("--allow-host", metavar="NAME", help="Another name by which it is reached. Repeatable."),
    ] = None,
    browser: Annotated[bool, Option("--open/--no-open", help="Whether to open a browser, from a terminal.")] = True,
    as_json: AsJson = False,
) -> None:
    """Open the dashboard: runs, comparisons, reports, the judge and review."""
    # With no screen, a browser for the terminal would take over this one.
    has_screen = sys.platform in ("darwin", "win32") or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
    opening = browser and has_screen and sys.stdout.isatty()
    dashboard = steelyard.view(port, host=host, allow_hosts=allow_hosts or (), open_browser=opening)
    # A token of the user's own is not put in a log.
    url = dashboard.address if os.environ.get("STEELYARD_TOKEN", "").strip() else dashboard.url
    emit({"url": url}, as_json, f"The dashboard is at {url}\nCtrl-C stops it.")
    dashboard.wait()


COMMANDS = (view,)
