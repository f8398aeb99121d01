"""A provider that answers at once, so that only the client is measured. Prints its port."""

import asyncio
import json

from aiohttp import web
from task import DIMENSIONS


def completion(message):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 900, "completion_tokens": 150, "total_tokens": 1050}
    return json.dumps(
        {"id": "x", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}
    ).encode()


SCORES = json.dumps(dict.fromkeys(DIMENSIONS, 4))
EXPLAINED = json.dumps({name: {"explanation": "It is right, but for a detail.", "score": 4} for name in DIMENSIONS})
CALL = {"id": "1", "type": "function", "function": {"name": "final_result", "arguments": SCORES}}
AS_TOOL_CALL = completion({"content": None, "tool_calls": [CALL]})
WITH_EXPLANATIONS, SCORES_ALONE = completion({"content": EXPLAINED}), completion({"content": SCORES})


async def complete(request):
    body = await request.read()
    reply = AS_TOOL_CALL if b'"tools"' in body else WITH_EXPLANATIONS if b"explanation" in body else SCORES_ALONE
    return web.Response(body=reply, content_type="application/json")


async def serve():
    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    print(runner.addresses[0][1], flush=True)
    await asyncio.Event().wait()


asyncio.run(serve())
