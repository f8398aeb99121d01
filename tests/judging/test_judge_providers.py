"""Each provider's own ways, as its documentation gives them, played by a loopback server."""

import pytest
from aiohttp import web
from support.provider import error

import steelyard


def finish(reason):
    return lambda asked: asked.reply(asked.verdict(1), reason)


def status(*arguments, **details):
    return lambda asked: error(*arguments, **details)


def in_array(code, **details):
    return lambda asked: web.json_response([{"error": {"code": code, **details}}], status=code)


WAIT, STOP, FILTER, FAIL = "wait", "stop", "filter", "fail"
FAULTS = [
    ("openai", status(429, "See your usage limits", code="rate_limit_exceeded"), WAIT),
    ("openai", status(429, code="slow_down"), WAIT),
    ("openai", status(503, code="server_is_overloaded"), WAIT),
    ("openai", status(418, "Odd", {"x-should-retry": "true"}), WAIT),
    ("openai", status(500, "Odd", {"x-should-retry": "false"}), STOP),
    ("openai", status(429, type="insufficient_quota", code="project_spend_limit_exceeded"), STOP),
    ("anthropic", status(529, type="overloaded_error"), WAIT),
    ("anthropic", status(429, "", {"retry-after": "0.01"}, type="rate_limit_error"), WAIT),
    ("anthropic", status(402, type="billing_error"), STOP),
    ("anthropic", status(429, details={"error_code": "enforced_spend_limit_reached"}), STOP),
    ("anthropic", status(400, "You have reached your specified API usage limits."), STOP),
    ("anthropic", finish("refusal"), FILTER),
    ("anthropic", finish("max_tokens"), WAIT),
    ("anthropic", finish("pause_turn"), WAIT),
    ("anthropic", finish("schema_enforcement_failed"), WAIT),
    ("anthropic", finish("model_context_window_exceeded"), FAIL),
    ("azure", status(400, code="content_filter"), FILTER),
    ("azure", finish("content_filter"), FILTER),
    ("gemini", in_array(429, message="Quota exceeded: GenerateRequestsPerMinute"), WAIT),
    ("gemini", in_array(429, details=[{"quotaId": "GenerateRequestsPerDayPerProject"}]), STOP),
    ("gemini", in_array(400, message="API key not valid."), STOP),
    ("gemini", finish("SAFETY"), FILTER),
    ("gemini", finish("content_filter: PROHIBITED_CONTENT"), FILTER),
    ("deepseek", finish("insufficient_system_resource"), WAIT),
    ("deepseek", finish("aborted"), WAIT),
    ("deepseek", status(400, "Content Exists Risk", code="invalid_request_error"), FILTER),
    ("deepseek", status(402, "Insufficient Balance"), STOP),
    ("dashscope", status(429, code="insufficient_quota"), WAIT),
    ("dashscope", status(400, code="Arrearage"), STOP),
    ("dashscope", status(400, code="data_inspection_failed"), FILTER),
    ("zhipu", status(429, "余额不足", code="1113"), STOP),
    ("zhipu", status(429, code="1302"), WAIT),
    ("zhipu", status(400, code=1301), FILTER),
    ("zhipu", status(400, code="1261"), FAIL),
    ("zhipu", finish("sensitive"), FILTER),
    ("zhipu", finish("network_error"), WAIT),
    ("openrouter", status(200, code=502), WAIT),
    ("openrouter", status(200, code="402"), STOP),
    ("openrouter", finish("error"), WAIT),
    ("openrouter", status(403, "Flagged", metadata={"flagged_input": 'My "credit balance" is low'}), FILTER),
    ("llamacpp", status(400, type="exceed_context_size_error"), FAIL),
    ("llamacpp", status(503, "Loading model"), WAIT),
]


@pytest.mark.parametrize(("prefix", "fault", "meaning"), FAULTS)
def test_a_fault_means_what_its_provider_means_by_it(evaluate, provider, prefix, fault, meaning):
    def script(asked):
        if asked.body["model"] == "fallback":
            return asked.verdict(2)
        return fault(asked) if asked.attempt == 1 else None

    provider.script = script
    run = evaluate([4], {"model": f"{prefix}/m", "fallback": provider.judge("openai/fallback")})

    outcomes = {WAIT: (4, 0, 0), STOP: (None, 1, 0), FILTER: (2, 0, 0), FAIL: (None, 0, 1)}
    assert (run.overall.mean, run.pending, run.judge_failures) == outcomes[meaning]


@pytest.mark.parametrize(
    ("model", "structure", "fields"),
    [
        ("openai/gpt-6.3-astra", "json_schema", {"max_completion_tokens"}),
        ("azure/m", "json_schema", {"max_completion_tokens", "temperature"}),
        ("openrouter/a/m", "json_schema", {"max_tokens", "temperature", "provider"}),
        *[(f"{name}/m", "json_object", {"max_tokens", "temperature"}) for name in ("deepseek", "zhipu", "zai")],
        *[
            (f"{name}/m", "json_schema", {"max_tokens", "temperature"})
            for name in ("gemini", "dashscope", "vllm", "ollama", "llama.cpp")
        ],
    ],
)
def test_each_server_gets_the_form_that_it_takes(evaluate, provider, model, structure, fields):
    provider.script = lambda asked: asked.reply(asked.verdict(), reasoning_content=asked.verdict(1))

    assert evaluate([4], {"model": model}).overall.mean == 4
    [asked] = provider.requests
    assert (asked.path, asked.body["model"]) == ("/v1/chat/completions", model.partition("/")[2])
    assert asked.body["response_format"]["type"] == structure
    assert asked.body.keys() - {"model", "messages", "response_format"} == fields


def test_anthropic_has_its_own_format(evaluate, provider):
    provider.script = lambda asked: asked.reply(
        [{"type": "thinking", "thinking": asked.verdict(1)}, {"type": "text", "text": asked.verdict()}]
    )

    assert evaluate([4], {"model": "anthropic/m"}).overall.mean == 4
    [asked] = provider.requests
    assert (asked.path, asked.headers["anthropic-version"]) == ("/v1/messages", "2026-10-21")
    assert set(asked.body) == {"model", "max_tokens", "system", "messages", "output_config"}


def test_a_schema_that_anthropic_never_meets_is_a_failure_since_waiting_will_not_mend_it(evaluate, provider):
    provider.script = finish("schema_enforcement_failed")
    assert evaluate([4], {"model": "anthropic/m"}).judge_failures == 1


@pytest.mark.parametrize(("prefix", "path"), [("azure", "/openai/v1"), ("ollama", "/v1")])
def test_a_bare_host_gets_the_providers_path(evaluate, provider, prefix, path):
    evaluate([4], {"model": f"{prefix}/m", "base_url": provider.url})
    assert provider.requests[0].path == f"{path}/chat/completions"


def test_parameters_add_to_a_request_and_a_null_removes(evaluate, provider):
    evaluate([4], {"parameters": {"enable_thinking": False, "temperature": None}})
    assert provider.requests[0].body["enable_thinking"] is False
    assert "temperature" not in provider.requests[0].body


def test_openrouter_without_a_route_for_the_schema_is_asked_for_less(evaluate, provider):
    provider.script = lambda asked: error(404, "No endpoints found that can handle it") if asked.schema else None
    assert evaluate([4, 4], {"model": "openrouter/a/m"}).scored == 2


def test_a_small_vllm_context_is_not_filled_by_the_room_for_the_reply(evaluate, provider):
    complaint = "This model's maximum context length is 4096. You requested 400 in the messages, 4096 in the completion"
    provider.script = lambda asked: error(400, complaint) if "max_tokens" in asked.body else None
    assert evaluate([4, 4], {"model": "vllm/m"}).scored == 2


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ("The parcel left on time. " * 700, 4400),
        ('{"id": 17, "x": [1, 2]}, ' * 300, 4400),
        ("包裹已经按时发出了" * 800, 4400),
        ("Посылка была отправлена вовремя " * 900, 4400),
    ],
    ids=["English", "JSON", "Chinese", "Russian"],
)
def test_a_prompt_that_ollama_cut_silently_is_judged_in_parts(evaluate, provider, text, whole):
    def judged(tokens):
        provider.script = lambda asked: asked.reply(asked.verdict(), usage={"prompt_tokens": tokens})
        return evaluate([{"query": "Q", "response": text}], {"model": "ollama/m"})

    cut, read = (next(steelyard.cases(judged(tokens))).verdicts["quality"] for tokens in (2050, whole))
    assert cut.evidence["parts"] > 1
    assert (read.score, read.evidence) == (4, None)


PRICE = {"input": 2, "output": 10, "cached_input": 0.5}
PLAIN = {"prompt_tokens": 1000, "completion_tokens": 100}
CACHED = {**PLAIN, "prompt_tokens_details": {"cached_tokens": 800}}


@pytest.mark.parametrize(
    ("prefix", "usage"),
    [
        ("openai", CACHED),
        ("gemini", {**CACHED, "completion_tokens": 30, "total_tokens": 1100}),
        ("deepseek", {**PLAIN, "prompt_cache_hit_tokens": 800, "prompt_tokens_details": None}),
        ("anthropic", {"input_tokens": 200, "cache_read_input_tokens": 800, "output_tokens": 100}),
    ],
)
def test_cost_comes_from_usage_and_the_users_price(evaluate, provider, prefix, usage):
    provider.script = lambda asked: asked.reply(asked.verdict(), usage=usage)
    used = evaluate([4], {"model": f"{prefix}/m", "price": PRICE}).usage
    assert (used.input_tokens, used.output_tokens) == (1000, 100)
    assert used.cost_usd == pytest.approx((200 * 2 + 800 * 0.5 + 100 * 10) / 1e6)


def test_a_listed_model_needs_no_price_and_cached_tokens_cost_less(evaluate, provider):
    provider.script = lambda asked: asked.reply(asked.verdict(), usage=CACHED if asked.wanted_score() == 1 else PLAIN)
    cached, plain = (evaluate([score], {"model": "openai/gpt-6-luna"}).usage.cost_usd for score in (1, 2))
    assert 0 < cached < plain


def test_an_unknown_cost_is_null_and_a_bad_reply_is_billed(evaluate, provider):
    assert evaluate([1]).usage.cost_usd is None
    assert evaluate([1], {"model": "dashscope/qwen-plus"}).usage.cost_usd is None
    provider.script = lambda asked: asked.reply(asked.verdict(), usage={})
    assert evaluate([2], {"price": PRICE}).usage.cost_usd is None
    provider.script = lambda asked: "Prose." if asked.attempt == 1 else None
    assert evaluate([3], {"price": PRICE}).usage.cost_usd == pytest.approx(2 * 400 / 1e6)


def test_a_model_with_no_provider_and_no_address_is_refused():
    with pytest.raises(steelyard.InputError, match="names no provider"):
        steelyard.run({"suite": [{"query": "Q", "response": "A"}], "rubric": "agent", "judge": "mystery"})
