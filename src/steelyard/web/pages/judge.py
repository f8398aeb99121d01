from flask import Blueprint

pages = Blueprint("judge", __name__)


@pages.get("/judge")
def latest() -> str:
    raise NotImplementedError


@pages.get("/runs/<run>/judge")
def of_run(run: str) -> str:
    raise NotImplementedError
