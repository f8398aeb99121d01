from flask import Blueprint

pages = Blueprint("review", __name__)


@pages.get("/review")
def latest() -> str:
    raise NotImplementedError


@pages.get("/runs/<run>/review")
def of_run(run: str) -> str:
    raise NotImplementedError
