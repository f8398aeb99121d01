import os

import pytest
from support.postgresql import new_database
from support.team import Redis, Team


@pytest.fixture
def team(project, postgresql):
    """An empty store and an empty broker, with no worker yet."""
    pytest.importorskip("celery")
    os.environ["STEELYARD_DB"] = new_database(postgresql)
    team = Team(Redis(password="broker-password-42"), project.folder)
    yield team
    team.dismiss()
    team.redis.stop()
    for worker in team.workers:
        print(worker.log)
        assert "broker-password-42" not in worker.log
