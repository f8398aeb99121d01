import os

import pytest
from filelock import FileLock
from installation import Installation, User


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    """Made once a test run, by whichever worker comes first."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "installation"
    folder.mkdir(exist_ok=True)
    made = Installation(folder)
    with FileLock(folder / "lock"):
        if not (folder / "done").exists():
            made.make()
            (folder / "done").touch()
    return made


@pytest.fixture
def user(project, installation):
    # Python as a user has it: the checkout is out of reach, and what one command compiles serves the next.
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):
        os.environ.pop(name, None)
    return User(project.folder, installation)
