"""The command for a missing extra suits the way in which steelyard was installed."""

import json
import shlex
import sys

import pytest

from steelyard.text.extras import extra_command

GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc123"}}
METADATA = """\
    Name: steelyard
    Version: 1
    Requires-Dist: rich>=14
    Requires-Dist: torch>=2.6; extra == 'local'
    Requires-Dist: celery[redis]>=5.5; extra == 'scale'
"""


@pytest.mark.parametrize(
    ("installer", "program"),
    [("pip", [sys.executable, "-m", "pip", "install"]), ("uv", ["uv", "pip", "install", "--python", sys.executable])],
)
@pytest.mark.parametrize(
    ("origin", "arguments"),
    [
        ({"url": "file://HERE/my%20clone", "dir_info": {}}, ["HERE/my clone[scale]"]),
        ({"url": "file://HERE/my%20clone", "dir_info": {"editable": True}}, ["--editable", "HERE/my clone[scale]"]),
        ({"url": "file://HERE/gone.whl", "archive_info": {}}, ["celery[redis]>=5.5"]),
        ({"url": "https://host.example/s.whl", "archive_info": {}}, ["steelyard[scale] @ https://host.example/s.whl"]),
        ({"url": "https://host.example/s.whl?token=secret", "archive_info": {}}, ["celery[redis]>=5.5"]),
        ({"url": "file:///srv/s.git", **GIT}, ["steelyard[scale] @ git+file://localhost/srv/s.git@abc123"]),
        (
            {"url": "https://me:secret@host.example/s.git", "subdirectory": "tools", **GIT},
            ["steelyard[scale] @ git+https://host.example/s.git@abc123#subdirectory=tools"],
        ),
        (
            {"url": "ssh://git@host.example/s.git", **GIT},
            ["steelyard[scale] @ git+ssh://git@host.example/s.git@abc123"],
        ),
        (None, ["celery[redis]>=5.5"]),
    ],
)
def test_it_names_the_origin_or_else_the_extras_packages(project, monkeypatch, installer, program, origin, arguments):
    here = str(project.folder)
    project.write("my clone/pyproject.toml", "")
    project.write("steelyard-1.dist-info/METADATA", METADATA)
    project.write("steelyard-1.dist-info/INSTALLER", f"{installer}\n")
    if origin:
        project.write("steelyard-1.dist-info/direct_url.json", json.dumps(origin).replace("HERE", here))
    monkeypatch.syspath_prepend(here)

    assert shlex.split(extra_command("scale")) == [*program, *(each.replace("HERE", here) for each in arguments)]
