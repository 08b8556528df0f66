"""Holds the readers of OpenAI's and Anthropic's APIs to the official clients, on the same bytes."""

import contextlib
import json

import pytest

from conftest import mock, proxied, rules
from model_clients import Chat, Messages, Responses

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
APIS = {"openai-chat": Chat, "openai-responses": Responses, "anthropic": Messages}


@contextlib.contextmanager
def proxied_model(replies, folder):
    script = folder / "model.yaml"
    script.write_text(json.dumps({"replies": replies}))
    with mock(script, command="mock-llm") as model, proxied(model, folder) as proxy:
        yield proxy


@pytest.mark.parametrize("scripted", REPLIES.values(), ids=REPLIES)
@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("protocol", APIS)
def test_check_reads_what_the_official_client_reads(scripted, protocol, streamed, tmp_path):
    with proxied_model([scripted], tmp_path) as proxy:
        client = APIS[protocol](proxy.url)
        request = client.request(QUESTION)
        reply = client.accumulate(request) if streamed else client.api.create(**request)
        [run] = proxy.runs()

    official = client.read(reply)
    assert run["protocol"] == protocol
    assert rules(run) == (["answer-cut-short"] if official.cut_short else [])
    assert run["message"] == QUESTION[0]["content"]
    assert (run["request"]["model"], run["request"]["tools"]) == ("small", ["forecast"])
    assert run["answer"] == official.text
    calls = [(call["id"], call["name"], call["arguments"]) for call in run["tool_calls"]]
    assert calls == official.calls
    reason = "length" if official.cut_short else "tool-calls" if official.calls else "stop"
    assert run["stop_reason"] == reason
    assert (run["usage"]["input_tokens"], run["usage"]["output_tokens"]) == official.usage


@pytest.mark.parametrize("protocol", APIS)
def test_a_request_that_the_official_client_wrote_is_read(protocol, tmp_path):
    with proxied_model([REPLIES["reasoning and parallel calls"], REPLIES["text"]], tmp_path) as proxy:
        client = APIS[protocol](proxy.url)
        first = client.read(client.api.create(**client.request(QUESTION)))
        outputs = [(id, f"Cold in {arguments['city']}") for id, _, arguments in first.calls]
        client.api.create(**client.request([*QUESTION, *first.turn, *client.results(outputs)]))
        messages = proxy.runs(2)[1]["request"]["messages"]

    texts = [(it["role"], it["text"]) for it in messages if it["text"] and not it["result_of"]]
    assert texts == [("user", QUESTION[0]["content"]), ("assistant", first.text)]
    calls = [tuple(call.values()) for it in messages for call in it["tool_calls"]]
    assert calls == first.calls
    assert [(it["result_of"]["id"], it["text"]) for it in messages if it["result_of"]] == outputs


@pytest.mark.parametrize("protocol", APIS)
@pytest.mark.parametrize(
    ("fault", "rule"), [("partial-eof", "no-terminal-state"), ("stream-error", "rpc-error")]
)
def test_a_broken_stream_has_the_text_that_the_official_client_got(protocol, fault, rule, tmp_path):
    with proxied_model([{"text": "One two three four", "fault": fault}], tmp_path) as proxy:
        client = APIS[protocol](proxy.url)
        text = ""
        with contextlib.suppress(client.sdk.APIError):
            for event in client.api.create(**client.request(QUESTION), stream=True):
                text += client.delta(event) or ""
        [run] = proxy.runs()
    assert text and (run["answer"], rules(run)) == (text, [rule])
