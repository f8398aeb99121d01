"""The command that adds an extra to this very installation.

steelyard is on no registry, so the command never names it alone: that would install whatever else has the name.
"""

import json
import os
import sys
from typing import Any, Literal
from urllib.parse import urlsplit

from steelyard.text.phrases import quoted_argument
from steelyard.text.secrets import public_url

Extra = Literal["local", "scale"]


def extra_command(extra: Extra) -> str:
    from importlib.metadata import distribution

    installed = distribution("steelyard")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if arguments := _from_origin(origin, extra):
        return install_command(*arguments)
    requirements = (requirement.partition(";") for requirement in installed.requires or ())
    return install_command(*(package.strip() for package, _, marker in requirements if extra in marker))


def install_command(*arguments: str) -> str:
    """It names this Python, which need not be the one on PATH, as after `pipx install` or `uv tool install`."""
    from importlib.metadata import distribution

    if (distribution("steelyard").read_text("INSTALLER") or "").strip() == "uv":
        words = ["uv", "pip", "install", "--python", sys.executable, *arguments]
    else:
        words = [sys.executable, "-m", "pip", "install", *arguments]
    return " ".join(map(quoted_argument, words))


def _from_origin(origin: dict[str, Any], extra: Extra) -> list[str]:
    """From the installer's record (PEP 610). Empty where there is none, or the wheel or folder is gone."""
    from urllib.request import url2pathname

    if "url" not in origin:
        return []
    parts, subdirectory = urlsplit(origin["url"]), origin.get("subdirectory")
    # In ssh://git@host, "git" is part of the address and no secret.
    url = origin["url"] if parts.netloc.startswith("git@") else public_url(origin["url"])
    if vcs := origin.get("vcs_info"):
        # The pip that comes with Python 3.11 refuses a URL with no host.
        url = f"{vcs['vcs']}+{url.replace('file:///', 'file://localhost/')}@{vcs['commit_id']}"
    elif parts.scheme == "file":
        path = url2pathname(parts.path)
        if not os.path.exists(path):
            return []
        if not subdirectory:
            return [*["--editable"] * bool(origin.get("dir_info", {}).get("editable")), f"{path}[{extra}]"]
    elif url != origin["url"] and parts.query:  # A signed address is of no use without its signature.
        return []
    return [f"steelyard[{extra}] @ {url}" + (f"#subdirectory={subdirectory}" if subdirectory else "")]
