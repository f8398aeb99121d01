from flask import Blueprint

pages = Blueprint("reports", __name__)


@pages.get("/reports")
def latest() -> str:
    raise NotImplementedError


@pages.get("/runs/<run>/reports")
def of_run(run: str) -> str:
    raise NotImplementedError


@pages.get("/runs/<run>/reports/<int:position>")
def report(run: str, position: int) -> str:
    raise NotImplementedError
