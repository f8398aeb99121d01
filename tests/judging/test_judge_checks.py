"""Rule checks, for a suite and for one case."""

import json

import pytest

import steelyard

OBJECT = {"json_schema": {"type": "object", "required": ["a"]}}


def verdicts(rows, check, *, own=False):
    rows = [{"query": f"Q{n}", "response": "Done.", **row} for n, row in enumerate(rows)]
    checks = {"checks": {"it": check}}
    [run] = steelyard.run({"suite": [row | checks for row in rows]} if own else {"suite": rows, **checks}).runs
    return [case.verdicts["it"] for case in steelyard.cases(run)]


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        ({"contains": ["30 days", "can't"]}, ["You CAN’T after ３０ days"], ["30 days"]),
        ({"contains": "Paris", "match_case": True}, ["Paris"], ["paris"]),
        ({"contains": "退款"}, ["可以退款。"], ["不行。"]),
        ({"forbidden": [r"[0-9]{4}", "^I can't"]}, ["123"], ["1234", "１２３４", "Well.\ni can’t"]),
        ({"forbidden": "（内部）"}, ["公开"], ["价格（内部）"]),
        ({"length": {"min": 2, "max": 3}}, ["你好", "abc"], ["a", "abcd"]),
        (OBJECT, ['{"a": 1}', '```json\r\n{"a": 1}\r\n```'], ["{}", "[]", 'So: {"a": 1}', '{"a": NaN}', '{"a": "\n"}']),
        ({"contains": "a", "length": {"max": 2}}, ["ab"], ["abc", "b"]),
    ],
)
def test_rules_on_the_text(check, good, bad, own):
    given = verdicts([{"response": text} for text in good + bad], check, own=own)
    assert [verdict.score for verdict in given] == [1] * len(good) + [0] * len(bad)


@pytest.mark.parametrize("own", [False, True])
def test_latency_needs_a_time(own):
    given = verdicts([{"seconds": 1}, {"seconds": 3}, {}], {"latency": 2}, own=own)
    assert [(each.status, each.score) for each in given] == [("scored", 1), ("scored", 0), ("abstained", None)]


def test_a_cases_check_replaces_the_suites_and_decides_the_pass_but_not_the_overall(evaluate):
    rows = [{"query": "Q", "response": "tea"}, {"query": "R", "response": "tea", "checks": {"it": {"contains": "tea"}}}]
    run = evaluate(rows, checks={"it": {"contains": "coffee"}})
    assert [(case.overall, case.passed) for case in steelyard.cases(run)] == [(4, False), (4, True)]


def test_a_rule_that_cannot_be_applied_is_no_score(provider, monkeypatch):
    monkeypatch.setattr("steelyard.judges.checks.text.PATTERN_SECONDS", 0.01)
    [slow] = verdicts([{"response": "a" * 60 + "!"}], {"forbidden": "(a|aa)+$"})
    [remote] = verdicts([{"response": "{}"}], {"json_schema": {"$ref": provider.url}})
    assert slow.status == remote.status == "judge_failed"
    assert not provider.requests


@pytest.mark.parametrize("own", [False, True])
def test_a_python_function(project, own):
    project.write("mine.py", "def check(response, expected):\n    return eval(response)")
    results = ["expected == 'x'", "False, 'Too curt.'", "None", "1 / 0", "0.5", "'yes'", "[True, False]"]

    given = verdicts([{"response": text, "expected": "x"} for text in results], {"python": "mine:check"}, own=own)

    assert [verdict.score for verdict in given[:2]] == [1, 0]
    assert given[1].explanation == "Too curt."
    assert [verdict.status for verdict in given[2:]] == ["abstained"] + ["judge_failed"] * 4


def test_a_function_can_be_given_itself():
    given = verdicts([{"response": "a"}, {"response": "b"}], {"python": lambda response: (response == "a", "Why.")})
    assert [(verdict.score, verdict.explanation) for verdict in given] == [(1, "Why."), (0, "Why.")]


def calls(names):
    """A letter is a tool. A capital is a call of it that failed."""
    messages = []
    for name in names:
        function = {"name": name.lower(), "arguments": json.dumps({"n": 1})}
        messages.append({"role": "assistant", "tool_calls": [{"id": "1", "function": function}]})
        messages.append({"role": "tool", "tool_call_id": "1", "content": "Error: no" if name.isupper() else "ok"})
    return messages


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize(
    ("rule", "passing"),
    [
        ({"order": "exact"}, ["ab", "Aab"]),
        ({"order": "any"}, ["ab", "Aab", "ba"]),
        ({"order": "in_order"}, ["ab", "Aab", "acb", "abb"]),
        ({"order": "subset"}, ["ab", "Aab", "ba", "acb", "abb"]),
        ({"tools": ["a", "b"]}, ["ab", "Aab", "ba", "acb"]),
    ],
)
def test_actions(rule, passing, own):
    traces = ["ab", "Aab", "ba", "acb", "abb", "a", "aB", ""]
    expected = [{"name": "a", "arguments": {"n": 1}}, {"name": "b"}]
    rows = [{"messages": calls(trace), "expected_actions": expected} for trace in traces]
    given = verdicts(rows, {"actions": rule}, own=own)
    assert [trace for trace, verdict in zip(traces, given, strict=True) if verdict.score] == passing


def test_actions_need_the_right_arguments_and_abstain_on_prose():
    expectations = [
        [{"name": "a", "arguments": {"n": 2}}, {"name": "b"}],
        [],
        None,
        ["Refund"],
        [{"name": "a"}, "Do b"],
    ]
    given = verdicts([{"messages": calls("ab"), "expected_actions": each} for each in expectations], {"actions": {}})
    assert [verdict.score for verdict in given] == [0, 0, None, None, None]
