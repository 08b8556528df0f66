"""Traces every behaviour of the agents on the official SDKs."""

from dataclasses import dataclass

import pytest

from conftest import SETUPS, a2alab, reference_agent, rules

TOKEN = "interop-token-123"
UNICODE = "你好，世界。\nこんにちは 👩\u200d💻🎉\n\ndata: not a field\r\ncafe\u0301\u2028مرحبا"  # noqa: RUF001


def numbered(count):
    return "".join(f"chunk-{number} " for number in range(1, count + 1))


# The message, then the state, the answer and the findings.
BEHAVIOURS = {
    "hello": ("completed", "Hello from the reference agent, one word at a time.", []),
    "message": (None, "This reply is a single message with no task.", []),
    "status": ("completed", "This answer was streamed in status messages first.", []),
    "ask": ("input-required", "Which city do you mean?", []),
    "fail": ("failed", "", ["task-failed"]),
    "slow 3": ("completed", numbered(3), []),
    "flood 200": ("completed", numbered(200), []),
    "parts": ("completed", "Here is the report.", []),
    "unicode": ("completed", UNICODE, []),
}


@dataclass
class Agent:
    url: str
    version: str
    flags: list[str]

    def trace(self, *args):
        return a2alab("trace", self.url, *self.flags, *args)


@pytest.fixture(
    scope="module",
    params=[(*setup, token) for setup in SETUPS for token in ([], ["--token", TOKEN])],
    ids=lambda param: "".join([param[0], *param[1], *param[3][:1]]),
)
def agent(request):
    name, flags, version, token = request.param
    with reference_agent(name, *flags, *token) as url:
        # Only a compatible agent has to be told which of its versions to speak.
        yield Agent(url, version, [*token, *(["--a2a-version", version] if flags else [])])


@pytest.mark.parametrize("mode", ["--stream", "--no-stream"])
@pytest.mark.parametrize("binding", ["jsonrpc", "rest"])
def test_every_behaviour_gives_its_answer_and_no_false_alarm(agent, binding, mode, tmp_path):
    capture = str(tmp_path / "run.jsonl")
    code, report = agent.trace(*BEHAVIOURS, "--transport", binding, mode, "--save", capture)
    runs = report["runs"]
    assert {run["message"]: (run["state"], run["answer"], rules(run)) for run in runs} == BEHAVIOURS
    assert {(run["protocol"], run["binding"]) for run in runs} == {(agent.version, binding)}
    assert code == 1
    assert a2alab("check", capture)[1]["runs"] == [{**run, "source": capture} for run in runs]


@pytest.mark.parametrize("binding", ["jsonrpc", "rest"])
def test_a_credential_that_comes_back_word_by_word_is_masked(agent, binding, tmp_path):
    capture = tmp_path / "run.jsonl"
    # Each key is a part of an answer, which the agent streams in an artifact or in statuses.
    for message, key in [("hello", "reference agent, one"), ("status", "streamed in status")]:
        code, report = agent.trace(message, "--transport", binding, "--api-key", key, "--save", capture)
        masked = BEHAVIOURS[message][1].replace(key, "*" * len(key))
        assert key.split()[0] not in capture.read_text().split('"kind":"response"')[1]
        for run in [report["runs"][0], a2alab("check", capture)[1]["runs"][0]]:
            assert (code, run["answer"], rules(run)) == (1, masked, ["secret-leak"])


@pytest.mark.parametrize("binding", ["jsonrpc", "rest"])
def test_a_question_is_answered_on_the_same_task(agent, binding):
    asked = agent.trace("ask", "--transport", binding)[1]["runs"][0]
    ids = ["--task-id", asked["task_id"], "--context-id", asked["context_id"]]
    code, report = agent.trace("Oslo", "--transport", binding, *ids)
    run = report["runs"][0]
    assert (code, run["answer"], run["task_id"], rules(run)) == (0, "It is sunny in Oslo.", ids[1], [])


@pytest.mark.parametrize("binding", ["jsonrpc", "rest"])
def test_a_token_is_needed_only_where_the_card_asks_for_one(agent, binding):
    code, report = a2alab("trace", agent.url, "--transport", binding)
    fixes = [finding["fix"] for finding in report["runs"][0]["findings"]]
    refused = (4, ["the card asks for a bearer token: pass it with --token, or set A2ALAB_TOKEN"])
    assert (code, fixes) == (refused if TOKEN in agent.flags else (0, []))
