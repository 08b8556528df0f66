"""Probes the agents on the official SDKs, and lets the official client use the mock."""

import json
import subprocess

import pytest

from conftest import (
    DEADLINE,
    ENVIRONMENT,
    INTEROP,
    PYTHON_V1,
    a2alab,
    command,
    free_port,
    mock,
    reference_agent,
    rules,
)

TOKEN = "interop-token-123"
ANSWER = "The capital of Norway is Oslo. It lies at the head of a long fjord."
# The reference agents have no model to recall a word with.
PYTHON = {"follow-up": "skip", "push-undeclared": "skip"}
JS = {"follow-up": "skip", "push": "skip", "push-config": "skip"}
ONLY_IN_V1 = ["version", "error-details", "close-one-stream", "mismatched-context", "client-context"]
LISTS = ["list-tasks", "list-filters", "list-paging", "list-order"]
OLD = dict.fromkeys([*ONLY_IN_V1, *LISTS, "history-length"], "skip")
# Its task store compares `statusTimestampAfter` with `>`.
EXCLUSIVE_TIME = {"list-filters": "warn"}
# The 0.3 SDK gives a task's first webhook, whatever id is asked for.
FIRST_WEBHOOK = {"push-config": "warn"}
# With a subscriber, it also stores each chunk twice.
PYTHON_03 = {**PYTHON, **OLD, **FIRST_WEBHOOK, "resubscribe": "warn"}
# The agent, the version, the binding, and every outcome but "pass".
EXPECTED = [
    ("python-1", "1.0", "jsonrpc", PYTHON),
    ("python-1", "1.0", "rest", PYTHON),
    # Its gRPC handler does not look at the version.
    ("python-1", "1.0", "grpc", {**PYTHON, "invalid-json": "skip", "version": "fail"}),
    ("python-1", "0.3", "jsonrpc", {**PYTHON, **OLD}),
    ("js-1", "1.0", "jsonrpc", {**JS, **EXCLUSIVE_TIME}),
    ("js-1", "1.0", "rest", {**JS, **EXCLUSIVE_TIME}),
    ("js-1", "0.3", "jsonrpc", {**JS, **OLD}),
    ("python-0.3", "0.3", "jsonrpc", PYTHON_03),
    # It answers bad bodies with 500, and drops a stream about an unknown task.
    (
        "python-0.3",
        "0.3",
        "rest",
        {
            **PYTHON_03,
            **dict.fromkeys(["invalid-json", "missing-params"], "fail"),
            **dict.fromkeys(["unknown-task", "unknown-task-message"], "warn"),
        },
    ),
]


@pytest.mark.parametrize(("name", "version", "binding", "expected"), EXPECTED)
def test_the_reference_agents_get_the_outcomes_that_their_replies_call_for(
    name, version, binding, expected, tmp_path
):
    flags = ["--token", TOKEN]
    flags += ["--compat"] if version == "0.3" and name != "python-0.3" else []
    flags += ["--grpc-port", str(free_port())] if name == "python-1" and version == "1.0" else []
    with reference_agent(name, *flags) as url:
        speak = ["--a2a-version", version, "--transport", binding, "--token", TOKEN]
        capture = str(tmp_path / "probes.jsonl")
        code, report = a2alab("probe", url, "-m", "slow 8", "--push", "--save", capture, *speak)
    others = {probe["id"]: probe for probe in report["probes"] if probe["outcome"] != "pass"}
    details = {name: probe["detail"] for name, probe in others.items()}
    assert {name: probe["outcome"] for name, probe in others.items()} == expected, details
    assert code == int("fail" in expected.values())
    assert rules(report) == []
    code, checked = a2alab("check", capture)
    assert (code, [rule for run in checked["runs"] for rule in rules(run)]) == (0, [])


@pytest.mark.parametrize(
    ("name", "known"),
    # With no token, nothing guards the first one's extended card.
    [("python-1", {"extended-card": "warn"}), ("python-0.3", FIRST_WEBHOOK), ("js-1", EXCLUSIVE_TIME)],
)
def test_no_other_prompt_raises_a_false_alarm(name, known):
    with reference_agent(name) as url:
        for prompt in ["hello", "message", "status", "ask", "fail", "parts", "unicode"]:
            report = a2alab("probe", url, "-m", prompt)[1]
            alarms = [
                (probe["id"], probe["detail"])
                for probe in report["probes"]
                if probe["outcome"] not in {"pass", "skip", known.get(probe["id"])}
            ]
            assert alarms == [], prompt
            assert rules(report) == (["task-failed"] if prompt == "fail" else []), prompt


def test_the_curl_line_repeats_the_failure():
    with reference_agent("python-0.3", "--token", TOKEN) as url:
        report = a2alab(
            "probe", url, "--transport", "rest", "--only", "invalid-json", "--token", TOKEN
        )[1]
        environment = {**ENVIRONMENT, "A2ALAB_TOKEN": TOKEN, "no_proxy": "*"}
        line = report["probes"][0]["reproduce"]
        repeated = subprocess.run(
            ["sh", "-c", line], env=environment, capture_output=True, text=True, timeout=DEADLINE
        )
    assert repeated.stdout.startswith("HTTP/1.1 500")


def test_every_behaviour_comes_over_grpc():
    with reference_agent("python-1", "--grpc-port", str(port := free_port())) as url:
        prompts = ["hello", "message", "status", "ask", "fail", "parts", "unicode", "flood 200"]
        for mode in ["--stream", "--no-stream"]:
            over = [
                a2alab("trace", url, *prompts, mode, "--transport", it)[1] for it in ["grpc", "jsonrpc"]
            ]
            seen = [
                [(it["state"], it["answer"], len(it["findings"])) for it in all["runs"]] for all in over
            ]
            assert seen[0] == seen[1]
        leaked = a2alab(
            "trace", url, "hello", "--transport", "grpc", "--api-key", "reference agent, one"
        )[1]
        assert leaked["runs"][0]["answer"] == f"Hello from the {'*' * 20} word at a time."
        assert command("send", str(port), "hello", "--transport", "grpc").stdout.startswith(
            "Hello from"
        )


@pytest.mark.parametrize("binding", ["GRPC", "JSONRPC", "HTTP+JSON"])
def test_the_official_python_client_uses_every_operation_of_the_mock(binding):
    with mock("--delay", "50ms") as url:
        # The client hands the address to a gRPC channel, which needs the card that has a bare one.
        url += "/grpc" if binding == "GRPC" else ""
        output = subprocess.check_output(
            [PYTHON_V1, "python/tasks_v1.py", url, binding], cwd=INTEROP, timeout=DEADLINE
        )
    assert json.loads(output) == {
        **dict.fromkeys(["streamed", "sent", "stored", "followed"], ANSWER),
        **{
            "canceled": "TASK_STATE_CANCELED",
            "listed": 4,
            "webhooks": 1,
            "unknown": "TaskNotFoundError",
        },
    }
