"""A real PostgreSQL of the tests' own, on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.project import free_port

# PostgreSQL refuses to run as root.
PLAIN_USER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


def programs():
    on_path = shutil.which("initdb")
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *([Path(on_path)] if on_path else [])]
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    return found[0].resolve().parent


class Cluster(str):
    """The URL of the server, without a database's name. It also has `stop(mode)` and `start()`."""


@contextmanager
def cluster(durable=False):
    home, port, user = programs(), free_port(), PLAIN_USER
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [home / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "steelyard", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        server = Cluster(f"postgresql://steelyard@127.0.0.1:{port}")
        options = f"-p {port} -h 127.0.0.1 -k '' {'' if durable else '-F'}"
        server.start = lambda: call("pg_ctl", "-w", "-l", "log", "-o", options, "start")
        server.stop = lambda mode: call("pg_ctl", "-w", "-m", mode, "stop")
        server.start()
        try:
            yield server
        finally:
            server.stop("immediate")


def new_database(server):
    psycopg, name = pytest.importorskip("psycopg"), f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"
