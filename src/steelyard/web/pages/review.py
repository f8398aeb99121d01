"""Blind review. Its templates are given a `ReviewItem` and never a run, so they hold no score or version to leak."""

from datetime import timedelta
from itertools import dropwhile
from urllib.parse import quote, unquote

from flask import Blueprint, abort, redirect, render_template, request
from werkzeug import Response

from steelyard.analysis.likeness import judged_alike
from steelyard.analysis.trust import sampling
from steelyard.analysis.trust.labelled import rubric_of
from steelyard.analysis.trust.review import Review
from steelyard.errors import InputError
from steelyard.nouns.run import Run
from steelyard.present.wording.words import example_title
from steelyard.store import queue
from steelyard.store.database import StoreDown
from steelyard.text.phrases import say
from steelyard.web.links import here
from steelyard.web.pages.judge import on_to, to_latest
from steelyard.web.stored import run_named, store

pages = Blueprint("review", __name__)
# A cookie, and not part of the address, so that whoever follows a shared link labels under their own name.
_RATER = "steelyard-rater"
_LONGEST_NAME = 60


@pages.get("/review")
def latest() -> Response | str:
    return to_latest("review.of_run")


@pages.get("/runs/<run>/review")
def of_run(run: str) -> Response | str:
    found = run_named(run)
    if not found.rubric:
        return render_template("no_rubric.html")
    if run != found.id:
        # The address would name a version.
        return on_to("review.of_run", found)
    refusal = _refusal()
    if refusal or not _rater() or "start" in request.args:
        return render_template("review_start.html", refusal=refusal, rater=_rater(), longest=_LONGEST_NAME)
    stored = _stored()
    runs, asked = judged_alike(found, stored), request.args.get("item")
    if not asked:
        sampling.keep_drawn(store(), runs)
    review = _review(runs)
    token = review.take(_skipped(), asked)
    if token != (asked or None):
        return redirect(here(item=token, gone=1 if asked else None, upto=stored[0].id))
    return render_template(
        "review.html",
        item=token and review.shown(token),
        mine=review.mine(token) if token else {},
        latest=review.latest(),
        queue=review.summary(),
        names=list(rubric_of(found).dimensions),
        versions=len(runs),
        can_grow=not token and sampling.can_grow(store(), runs),
        rater=_rater(),
        skipped=_skipped(),
        example_title=example_title,
    )


@pages.post("/runs/<run>/review")
def act(run: str) -> Response:
    """Each action is safe to send twice."""
    form, runs = request.form, judged_alike(run_named(run), _stored())
    if "rater" in form:
        return _start(" ".join(form["rater"].split())[:_LONGEST_NAME])
    if not _rater():
        abort(400, say("Nothing was saved. Load the page again, and give your name.", "未保存。请刷新页面并填写姓名。"))
    if refusal := _refusal():
        abort(409, refusal)
    if (sample := form.get("sample", type=int)) is not None:
        sampling.draw(store(), runs, sample)
    review, token, skipped = _review(runs), form.get("item"), _skipped()
    if token and "undo" in form:
        review.undo(token, [form["undo"]])
        skipped = [each for each in skipped if each != token]
    elif token and "skip" in form:
        skipped.append(token)
    elif token:
        score = form.get("score", form.get("typed", ""))
        review.give(token, {form["dimension"]: None if score == "-" else score}, form.get("note", "").strip())
    return redirect(here(item=review.take(skipped, token), skip=".".join(skipped), gone=None, whole=None), 303)


def _start(name: str) -> Response:
    if not name:
        abort(400, say("Give a name to put on your labels.", "请填写姓名，用于标明标注人。"))
    if _rater() and _rater() != name:
        queue.release(store(), _rater())
    response = redirect(here(start=None, skip=None, gone=None, second=request.form.get("second")), 303)
    response.set_cookie(_RATER, quote(name), max_age=timedelta(days=365), httponly=True, samesite="Lax")
    return response


def _refusal() -> str | None:
    try:
        queue.refuse_read_only(store())
    except StoreDown:
        raise
    except InputError as error:
        chinese = "存储无法写入，标注不能保存。请取得写入权限，或将 STEELYARD_DB 设为其他存储。"
        return say("", chinese) + store().secrets.hide(str(error))
    return None


def _stored() -> list[Run]:
    """As far as the address says, so that a run that is made meanwhile takes no answer from under a rater."""
    runs, upto = store().runs(), request.args.get("upto")
    return list(dropwhile(lambda run: run.id != upto, runs)) or runs


def _review(runs: list[Run]) -> Review:
    return Review(store(), runs, _rater(), second=bool(request.args.get("second")))


def _rater() -> str:
    return unquote(request.cookies.get(_RATER, "")).strip()


def _skipped() -> list[str]:
    return list(dict.fromkeys(filter(None, request.args.get("skip", "").split("."))))
