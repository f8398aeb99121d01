"""Connections, transactions, migrations and locks: all that differs between SQLite and PostgreSQL."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Column,
    Connection,
    Engine,
    Insert,
    MetaData,
    Table,
    Text,
    create_engine,
    func,
    inspect,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from steelyard.errors import InputError
from steelyard.store import schema
from steelyard.text.jsontext import digest
from steelyard.text.phrases import shorten

DEFAULT_PATH = Path(".steelyard/steelyard.db")
MIGRATIONS = Path(__file__).parent / "migrations"

_version = Table("steelyard_version", MetaData(), Column("version_num", Text, primary_key=True))


class Database:
    def __init__(self, *, create: bool, at: Path | None = None) -> None:
        """Open the store `at` a path, or STEELYARD_DB's, or the current folder's. Without `create`, none is made."""
        url = URL.create("sqlite", database=str(at)) if at else _url()
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.name = str(url.database) if self.is_sqlite else url.set(query={}).render_as_string(hide_password=True)
        self._engine = _sqlite(url, create) if self.is_sqlite else _postgresql(url)
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        connection = None
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            down = not self.is_sqlite and (connection is None or error.connection_invalidated)
            raise (StoreDown if down else InputError)(
                f"The store ({self.name}) cannot be used: {shorten(str(error.orig))}. What was saved before is kept. "
                "Mend that, or set STEELYARD_DB to another store."
            ) from None

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.read() as connection:
            if self.is_sqlite:
                # A transaction that reads first would fail at once behind another writer, not wait.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def insert(self, table: Table, *, replace: bool = False) -> Insert:
        """An insert that is safe to repeat: a row that is there already is kept, or else replaced."""
        statement = import_module(f"sqlalchemy.dialects.{self._engine.name}").insert(table)
        changes = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
        safe: Insert = (
            statement.on_conflict_do_update(index_elements=table.primary_key.columns, set_=changes)
            if replace
            else statement.on_conflict_do_nothing()
        )
        return safe

    @contextmanager
    def lock(self, run_ids: list[str]) -> Iterator[None]:
        """Hold runs for this process. The system lets go of them if the process is killed."""
        with ExitStack() as held:
            if self.is_sqlite:
                busy = [run_id for run_id in run_ids if not self._lock_file(run_id, held)]
            else:
                connection = held.enter_context(self.read()).execution_options(isolation_level="AUTOCOMMIT")
                # Closed for good, since a connection that goes back to the pool keeps its locks.
                held.callback(connection.invalidate)
                busy = [
                    run_id
                    for run_id in run_ids
                    if not connection.scalar(select(func.pg_try_advisory_lock(_lock_number(run_id))))
                ]
            if busy:
                raise InputError(f"Another process is working on run {busy[0]}. Wait for it, or stop it first.")
            yield

    def _lock_file(self, run_id: str, held: ExitStack) -> bool:
        from filelock import FileLock, Timeout

        try:
            held.enter_context(FileLock(Path(f"{self._engine.url.database}-locks") / run_id, blocking=False))
        except Timeout:
            return False
        except OSError as error:
            raise InputError(f"The store ({self.name}) cannot be written to: {error.strerror}.") from None
        return True

    def _migrate(self) -> None:
        with self.read() as connection:
            if _revision(connection) == schema.REVISION:
                return
        with self.write() as connection:
            if not self.is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_lock_number("migration"))))
            revision = _revision(connection)
            if revision is None:
                # The same tables that the migrations build, without the wait for Alembic's import.
                schema.metadata.create_all(connection, checkfirst=False)
                _version.create(connection)
                connection.execute(_version.insert().values(version_num=schema.REVISION))
            elif revision > schema.REVISION:
                raise InputError(f"The store ({self.name}) was written by a newer steelyard. Upgrade to open it.")
            elif revision != schema.REVISION:
                upgrade(connection)


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def _revision(connection: Connection) -> str | None:
    return connection.scalar(select(_version)) if inspect(connection).has_table(_version.name) else None


def _lock_number(name: str) -> int:
    return int(digest(f"steelyard {name}")[:15], 16)


def _url() -> URL:
    given = os.environ.get("STEELYARD_DB", "").strip()
    if not given:
        return URL.create("sqlite", database=str(DEFAULT_PATH))
    try:
        url = make_url(given)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise InputError("STEELYARD_DB must be a URL such as sqlite:///path/to/file.db or postgresql://user@host/name.")


def _sqlite(url: URL, create: bool) -> Engine:
    import sqlite3

    from filelock import FileLock

    path = Path(str(url.database))
    if not path.exists():
        if not create:
            raise NoStore(f"There are no runs in {path} yet. Start one with `steelyard run EVAL` or `steelyard demo`.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path == DEFAULT_PATH:
                (path.parent / ".gitignore").write_text("*\n")
        except OSError as error:
            raise InputError(
                f"The store cannot be made in {path.parent.absolute()}: {error.strerror}. "
                "Set STEELYARD_DB to another place."
            ) from None
    path = path.absolute()

    def connect() -> Any:
        connection = sqlite3.connect(path, timeout=120, isolation_level=None, check_same_thread=False)
        if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            # Two processes that switch a new file at once do not wait for each other.
            with FileLock(Path(f"{path}-locks") / "creation"):
                connection.execute("PRAGMA journal_mode = WAL")
        # With WAL this loses nothing when a process is killed, and a power cut cannot corrupt the file.
        connection.execute("PRAGMA synchronous = NORMAL")
        return connection

    return create_engine(url.set(database=str(path)), creator=connect)


def _postgresql(url: URL) -> Engine:
    try:
        waiting = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
        # Without the ping, each connection that a restart dropped would fail its next user.
        return create_engine(url, connect_args=waiting, pool_pre_ping=True)
    except ImportError:
        raise InputError(
            'PostgreSQL needs the `scale` extra. In a clone of steelyard: pip install ".[scale]"'
        ) from None


class NoStore(InputError):
    """Nothing has been run here yet."""


class StoreDown(InputError):
    """The server cannot be reached, or the connection to it was lost. The same work may succeed later."""
