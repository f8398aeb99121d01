"""Scripted batch services, as OpenAI and Anthropic document theirs. Results come back in reverse order."""

import inspect
import json
import time
from datetime import UTC, datetime

from aiohttp import web

from support.provider import DROP, Asked, Provider

EXPIRED = object()
"""As a script's reply: the batch ends before this request is reached."""


class BatchProvider(Provider):
    """`before(step)` and `after(step)`, plain or async, see each "upload", "create", "poll" and "results"."""

    def __init__(self):
        self.files, self.batches, self.batched = {}, {}, []
        self.before = self.after = lambda step: None
        self.most_queued = None
        super().__init__()

    async def _handle(self, request):
        path = request.path.removeprefix("/v1").removeprefix("/messages/").strip("/").split("/")
        if path[0] not in ("files", "batches"):
            return await super()._handle(request)
        step = {"POST": {"files": "upload", "batches": "create"}[path[0]]}.get(request.method)
        step = step or ("list", "poll", "results")[len(path) - 1]
        body = await request.post() if step == "upload" else await request.read()
        reply = await self._hook(self.before, step) or getattr(self, f"_{step}")(request, path, body)
        reply = await self._hook(self.after, step) or reply
        if reply is DROP:
            request.transport.abort()
            return web.Response()
        return web.json_response(reply) if isinstance(reply, dict) else reply

    async def _hook(self, hook, step):
        reply = hook(step)
        return await reply if inspect.isawaitable(reply) else reply

    def _upload(self, request, path, form):
        assert form["purpose"] == "batch"
        with form["file"].file as file:
            return {"id": self._keep([json.loads(line) for line in file])}

    def _create(self, request, path, body):
        body, batch_id = json.loads(body), f"batch_{len(self.batches)}"
        if "requests" in body:
            batch = self._anthropic(batch_id, body["requests"])
        else:
            assert (body["endpoint"], body["completion_window"]) == ("/v1/chat/completions", "24h")
            batch = self._openai(self.files[body["input_file_id"]]) | {"metadata": body.get("metadata")}
        self.batches[batch_id] = {"id": batch_id, "polls": 0, **batch}
        return {"id": batch_id}

    def _list(self, request, path, body):
        """A page of one, so that paging is needed."""
        ids = list(reversed(self.batches))
        after = request.query.get("after") or request.query.get("after_id")
        rest = ids[ids.index(after) + 1 :] if after else ids
        return {"data": [self.batches[batch_id] for batch_id in rest[:1]], "has_more": len(rest) > 1}

    def _poll(self, request, path, body):
        batch = self.batches[path[1]]
        batch["polls"] += 1
        return batch if batch["polls"] > 1 else {"status": "in_progress", "processing_status": "in_progress"}

    def _results(self, request, path, body):
        return web.Response(text="".join(json.dumps(line) + "\n" for line in reversed(self.files[path[1]])))

    def _keep(self, lines, name=None):
        name = name or f"file_{len(self.files)}"
        self.files[name] = lines
        return name

    def _answer(self, path, body):
        asked = Asked(path, {}, body, 0)
        asked.attempt = 1 + sum(each.section("response") == asked.section("response") for each in self.batched)
        self.batched.append(asked)
        reply = self.script(asked)
        if reply is EXPIRED:
            return None, None
        reply = asked.reply(reply or asked.verdict()) if isinstance(reply, str | None) else reply
        return reply.status, json.loads(reply.text)

    def _openai(self, lines):
        batch = {"created_at": int(time.time()), "status": "completed"}
        if self.most_queued and len(lines) > self.most_queued:
            return batch | {
                "status": "failed",
                "errors": {"data": [{"code": "token_limit_exceeded", "message": "Full."}]},
            }
        good, bad = [], []
        for line in lines:
            status, body = self._answer(line["url"], line["body"])
            if status is None:
                batch["status"] = "expired"
            result = {
                "response": status and {"status_code": status, "body": body},
                "error": None if status else {"code": "batch_expired"},
            }
            (good if status == 200 else bad).append({"custom_id": line["custom_id"], **result})
        return batch | {
            "output_file_id": (good and self._keep(good)) or None,
            "error_file_id": (bad and self._keep(bad)) or None,
        }

    def _anthropic(self, batch_id, requests):
        lines = []
        for request in requests:
            assert request["custom_id"].isalnum() and len(request["custom_id"]) <= 64
            status, body = self._answer("/v1/messages", request["params"])
            kind = {None: "expired", 200: "succeeded"}.get(status, "errored")
            lines.append({"custom_id": request["custom_id"], "result": {"type": kind, "message": body, "error": body}})
        self._keep(lines, batch_id)
        return {
            "created_at": datetime.now(UTC).isoformat(),
            "processing_status": "ended",
            "request_counts": {"processing": 0, "succeeded": len(requests)},
            "results_url": f"{self.url}/v1/messages/batches/{batch_id}/results",
        }
