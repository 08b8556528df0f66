"""Holds the reader of OpenAI Chat Completions to the official client, on the same bytes."""

import json
import time

import pytest

from conftest import a2alab, mock, rules
from model_clients import Chat

QUESTION = [{"role": "user", "content": "How is the weather?"}]
CALLS = [
    {"name": "forecast", "arguments": {"city": "Tromsø", "days": 2}},
    {"name": "forecast", "arguments": {"city": "Oslo"}},
]
REPLIES = {
    "text": {"text": 'It is -4 °C, "cold".\n\n日本語 too.'},
    "tokens that look like snapshots": {"chunks": ["1", "1.", "1.5"]},
    "reasoning and parallel calls": {"reasoning": "Two.", "text": "Wait.", "tool_calls": CALLS},
    "only a call": {"tool_calls": CALLS[:1]},
    "token limit": {"text": "One two three four five six", "fault": "max-tokens"},
}


def finished_capture(folder):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        for path in folder.glob("*.jsonl"):
            if '"kind":"end"' in path.read_text():
                return path
        time.sleep(0.02)
    raise AssertionError("the proxy saved no finished capture")


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_check_reads_what_the_official_client_reads(reply, streamed, tmp_path):
    script = tmp_path / "model.yaml"
    script.write_text(json.dumps({"replies": [reply]}))
    captures = tmp_path / "captures"
    with (
        mock(script, command="mock-llm") as model,
        mock(model, "--save", captures, command="proxy") as proxy,
    ):
        client = Chat(proxy)
        request = client.request(QUESTION)
        completion = client.accumulate(request) if streamed else client.api.create(**request)
        status, report = a2alab("check", finished_capture(captures))

    official = client.read(completion)
    [run] = report["runs"]
    assert (status, rules(run), run["protocol"]) == (0, [], "openai-chat")
    assert run["message"] == QUESTION[0]["content"]
    assert run["answer"] == official.text
    calls = [(call["id"], call["name"], call["arguments"]) for call in run["tool_calls"]]
    assert calls == official.calls
    assert run["stop_reason"] == completion.choices[0].finish_reason.replace("_", "-")
    assert (run["usage"]["input_tokens"], run["usage"]["output_tokens"]) == official.usage
