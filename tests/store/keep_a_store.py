"""Writes a small store that uses every table, for later releases to be tested on. Its scores are scripted.

    PYTHONPATH=tests .venv/bin/python tests/store/keep_a_store.py

writes `stores/REVISION.sql`, a dump, and `stores/REVISION.json`, with what that release read from it. Run it for each
release that has a new revision, and never change a released one's files.
"""

import asyncio
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import chdir, closing
from pathlib import Path

from aiohttp import web
from support.batches import BatchProvider
from support.project import QUALITY, recorded
from support.provider import error
from support.reports import Site, filler, report_judge

import steelyard
from steelyard.store import schema

STORES = Path(__file__).parent / "stores"
AWKWARD = "NUL \0, \uffff0, 中文, 😀, 'single' \"double\" %s :name \\u0000 \\\0\ttab\nline"
QUIET = {"on_note": lambda note: None}
_PORT = 23817


class FixedProvider(BatchProvider):
    """Always at one address, since that is part of a judge's identity and of each cached reply's key."""

    def __init__(self):
        super().__init__()
        self.url = f"http://127.0.0.1:{_PORT}"
        for _ in range(600):
            try:
                self._call(self._listen())
                return
            except OSError:  # A test in another process has it.
                time.sleep(0.2)
        raise OSError(f"Port {_PORT} stays in use.")

    async def _listen(self):
        await web.TCPSite(self._runner, "127.0.0.1", _PORT).start()


def exported(run_id):
    return [json.loads(line) for line in steelyard.export(run_id, "rows.jsonl").read_text("utf-8").split("\n") if line]


def _labelled(provider):
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"订单": 7}'}}
    messages = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "已退款"},
        {"role": "assistant", "content": "Answer: 退款已办理。quality=5"},
    ]
    rows = [
        row
        for version, scores in (("old", [1, 2, 3, 2, 1, 3]), ("新版", [4, 5, 5, 4, 4, 5]))
        for row in (
            *recorded(scores, version, tags=["退货"]),
            {"id": "traced", "query": "请退款。", "messages": messages, "version": version},
            {"id": AWKWARD, "query": AWKWARD, "response": AWKWARD, "tags": [AWKWARD], "version": version},
            {"id": "crashed", "query": "Crash?", "response": "", "version": version},
        )
    ]
    judge = provider.judge(price={"input": 1, "output": 2})
    settings = {"suite": rows, "rubric": QUALITY, "checks": {"answers": {"contains": "Answer"}}, "judge": judge}
    provider.script = lambda asked: asked.verdict(explanation=AWKWARD if "NUL" in asked.prompt else "理由。")
    steelyard.run(settings, **QUIET)
    queue = steelyard.review_queue(settings, sample=16, **QUIET)
    for turn in range(12):
        item = steelyard.next_to_review(queue, rater="script")
        score = item.response.partition("quality=")[2] or 4
        steelyard.give_label(queue, item.token, {"quality": score}, rater="script", note=AWKWARD * (turn == 0))
    steelyard.calibrate(settings, **QUIET)
    return settings


def _report(provider):
    with closing(Site()) as site:
        site.pages["/bridge"] = [filler("the harbour"), "The bridge opened in 1932.", "大桥于一九三二年通车。"]
        text = (
            f"# The bridge\n\n## History\n\n{filler('history')}\n\nThe bridge opened in 1932 [1]. It has trams [2].\n\n"
            f"## Again\n\n{filler('history')}\n\n## References\n\n[1] {site.url}/bridge\n\n[2] {site.url}/gone\n"
        )
        provider.script = report_judge
        row = {"id": "bridge", "query": "The bridge", "response": text, "version": "report"}
        report = {"pages": {"allow_private": True}}
        steelyard.run({"suite": [row], "report": report, "judge": provider.judge()}, **QUIET)


def _stopped(provider):
    """One case is scored, the judge fails on one, and two are pending."""
    replies = {1: error(400, "Filtered.", code="content_filter"), 2: None}
    provider.script = lambda asked: replies.get(asked.wanted_score(), error(402, "No credit.", type="billing_error"))
    rows = recorded([2, 1, 4, 5], "stopped", context="Stopped")
    settings = {"suite": rows, "rubric": QUALITY, "judge": provider.judge(), "concurrency": 1}
    [run] = steelyard.run(settings, **QUIET).runs
    assert (run.scored, run.judge_failures, run.pending) == (1, 1, 2)
    return settings


def _batched(provider):
    """Killed while the provider has its batch."""
    submitted = threading.Event()

    async def hold(step):
        if step == "poll":
            submitted.set()
            await asyncio.Event().wait()

    provider.script, provider.before = lambda asked: None, hold
    settings = {"suite": recorded([3, 4], "batched", context="Batched"), "rubric": QUALITY, "judge": provider.judge()}
    with subprocess.Popen(
        [sys.executable, "-c", f"import steelyard; steelyard.run({settings!r}, batch=True)"]
    ) as child:
        assert submitted.wait(120)
        child.kill()
    return settings


def _literal(value):
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    if isinstance(value, str):
        quoted = value.replace("'", "''").replace("\0", "' || char(0) || '").replace("\r", "' || char(13) || '")
        return f"'{quoted}'"
    return "NULL" if value is None else repr(value)


def _dump(path):
    """SQLite's own dump cuts text at a NUL."""
    lines = ["PRAGMA journal_mode = WAL;", "BEGIN;"]
    with closing(sqlite3.connect(path)) as database:
        for kind, name, sql in database.execute("SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL"):
            lines.append(f"{sql};")
            if kind == "table":
                rows = database.execute(f"SELECT * FROM {name}").fetchall()
                assert rows or schema.metadata.tables[name] in schema.TRANSIENT, (
                    f"Nothing here writes to the table {name}."
                )
                lines += [f"INSERT INTO {name} VALUES ({', '.join(map(_literal, row))});" for row in rows]
    return "\n".join([*lines, "COMMIT;", ""])


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), closing(FixedProvider()) as provider:
        os.environ["STEELYARD_DB"] = "sqlite:///store.db"
        labelled = _labelled(provider)
        _report(provider)
        evals = {"labelled": labelled, "stopped": _stopped(provider), "batched": _batched(provider)}
        runs = steelyard.list_runs()
        read = {
            "evals": evals,
            "provider": {"files": provider.files, "batches": provider.batches},
            "runs": [run.model_dump(mode="json") for run in runs],
            "exports": {run.id: exported(run.id) for run in runs},
            "comparison": steelyard.compare("old", "新版").overall.model_dump(mode="json"),
            "reviewed": steelyard.queue_runs("old", "新版").done,
            "labels": [label.model_dump(mode="json") for label in steelyard.list_labels()],
        }
        dump = _dump("store.db")
    assert folder not in dump
    (STORES / f"{schema.REVISION}.sql").write_bytes(dump.encode())
    (STORES / f"{schema.REVISION}.json").write_bytes(json.dumps(read, ensure_ascii=False).encode() + b"\n")


if __name__ == "__main__":
    main()
