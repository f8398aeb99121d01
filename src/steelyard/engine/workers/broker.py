"""Celery on Redis. Its one message says that an order has work to give out, so losing it loses nothing."""

import os
from contextlib import suppress
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote, urlsplit

from steelyard.errors import InputError
from steelyard.net.http import host_of
from steelyard.store.store import Store
from steelyard.text.extras import extra_command
from steelyard.text.phrases import shorten
from steelyard.text.secrets import public_url

TASK = "steelyard.work"
_PATIENCE: dict[str, Any] = {"socket_connect_timeout": 5, "socket_timeout": 10, "socket_keepalive": True}


def check_servers(broker: str, store: Store) -> None:
    """Raises InputError unless workers could use these two."""
    if store.database.is_sqlite:
        raise InputError(
            f"Workers need PostgreSQL, and the store ({store.database.name}) is SQLite: a file that other machines "
            "cannot share, and that takes one writer at a time. Set STEELYARD_DB to a postgresql:// URL. "
            "`steelyard copy-store` takes earlier runs there."
        )
    if not (find_spec("celery") and find_spec("redis")):
        raise InputError(f"Workers need the `scale` extra. Install it with: {extra_command('scale')}")
    from redis import Redis, RedisError

    try:
        if not broker.startswith(("redis://", "rediss://")):
            raise ValueError
        store.secrets.add_from_url(broker)
        redis = Redis.from_url(logged_in(broker), retry=None, **_PATIENCE)
    except ValueError:
        raise InputError("--broker must be the URL of a Redis server, such as redis://localhost:6379/0.") from None
    try:
        with redis:
            redis.ping()
    except (RedisError, TypeError) as error:
        cause = shorten(store.secrets.hide(str(error))).rstrip(".")
        raise InputError(
            f"The broker ({public_url(broker)}) cannot be used: {cause}. Start it, or mend the URL."
        ) from None


def logged_in(broker: str) -> str:
    """With STEELYARD_BROKER_PASSWORD, which keeps the password out of command lines."""
    url, password = urlsplit(broker), os.environ.get("STEELYARD_BROKER_PASSWORD", "").strip()
    if url.password or not password:
        return broker
    return url._replace(netloc=f"{url.username or ''}:{quote(password, safe='')}@{host_of(broker)}").geturl()


def celery_app(broker: str) -> Any:
    from celery import Celery

    app = Celery("steelyard", set_as_current=False)
    app.conf.update(
        broker_transport_options=_PATIENCE,
        # Celery's own default for TLS is to trust any certificate.
        broker_use_ssl=broker.startswith("rediss:") and {"ssl_cert_reqs": "required"},
        broker_url=logged_in(broker),
        broker_connection_max_retries=None,
        accept_content=["json"],
        task_default_queue="steelyard",
        task_ignore_result=True,
        # So that a busy worker takes no message that an idle one could use.
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
    )
    return app


def ring(app: Any, order: int | None) -> None:
    """Wake one idle worker; None is for any order. Idle workers also ring for themselves, so a failure can pass."""
    from kombu.exceptions import OperationalError
    from redis import RedisError

    once = app.connection_for_write(transport_options=_PATIENCE | {"max_retries": 0})
    with suppress(OperationalError, RedisError), once:
        app.send_task(TASK, [order], connection=once, retry=False)
