"""Drives `mock-llm` with the official OpenAI and Anthropic clients."""

import json

import anthropic
import openai
import pytest

from conftest import INTEROP, mock
from model_clients import OPTIONS, Chat, Messages, Responses, journal


def user(text):
    return [{"role": "user", "content": text}]


def ask(client, messages, streamed):
    request = client.request(messages)
    return client.read(client.accumulate(request) if streamed else client.api.create(**request))


def events(client):
    return client.api.create(**client.request(user("Hi")), stream=True)


every_api = pytest.mark.parametrize("api", [Chat, Responses, Messages])
both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])


@every_api
@both_ways
def test_a_round_of_reasoning_and_tool_calls(api, streamed):
    with mock(INTEROP.parent / "testdata/frozen/model-script-v1.yaml", command="mock-llm") as url:
        client, question = api(url), user("How is the weather?")
        first = ask(client, question, streamed)
        ids = [call[0] for call in first.calls]
        results = client.results(zip(ids, ["-4 °C", "2 °C"], strict=True))
        second = ask(client, question + first.turn + results, streamed)
        assert [model.id for model in client.client.models.list()] == ["small", "large"]
    assert (first.reasoning, first.text) == ("Two cities, so two calls.", "Let me look.")
    assert first.calls == [
        (ids[0], "forecast", {"city": "Tromsø", "days": 2}),
        ("call_oslo", "forecast", {"city": "Oslo"}),
    ]
    assert (first.usage, first.cut_short) == ((11, 22), False)
    assert (second.text, second.calls, second.usage[1]) == ("The tools said: -4 °C\n2 °C", [], 7)


@every_api
def test_chunks_arrive_as_scripted(api, mock_model):
    client = api(mock_model({"chunks": ["a <th", "ink>\n\n", "語"]}))
    assert list(filter(None, map(client.delta, events(client)))) == ["a <th", "ink>\n\n", "語"]


@both_ways
@pytest.mark.parametrize("deployment", [None, "mine"])
def test_the_azure_client_reaches_every_route(deployment, streamed, mock_model):
    url = mock_model({"text": "Hi there", "times": "always"})
    azure = openai.AzureOpenAI(
        azure_endpoint=url, azure_deployment=deployment, api_version="2024-10-21", **OPTIONS
    )
    chat, responses = Chat(url), Responses(url)
    chat.api, responses.api = azure.chat.completions, azure.responses
    assert [ask(client, user("Hi"), streamed).text for client in (chat, responses)] == ["Hi there"] * 2
    assert [model.id for model in azure.models.list()] == ["mock"]
    assert azure.models.retrieve("small").id == "small"


def test_clients_reach_the_routes_that_azure_has_for_them(mock_model):
    url = mock_model({"text": "Hi there", "times": "always"})
    chat, messages = Chat(f"{url}/openai"), Messages(url)
    messages.api = anthropic.AnthropicFoundry(base_url=f"{url}/anthropic", **OPTIONS).messages
    assert [ask(client, user("Hi"), False).text for client in (chat, messages)] == ["Hi there"] * 2


@pytest.mark.parametrize("api", [Chat, Messages])
def test_a_listed_model_is_retrieved_and_no_other(api):
    with mock(INTEROP.parent / "testdata/frozen/model-script-v1.yaml", command="mock-llm") as url:
        models = api(url).client.models
        assert models.retrieve("large").id == "large"
        with pytest.raises(api.sdk.NotFoundError):
            models.retrieve("org/other")


def test_counting_tokens_uses_up_no_reply(mock_model):
    client = Messages(mock_model({"text": "Once"}))
    assert 75 < client.api.count_tokens(model="small", messages=user("Hi " * 100)).input_tokens < 100
    assert ask(client, user("Hi"), streamed=False).text == "Once"


def test_a_chat_stream_has_usage_only_on_request(mock_model):
    assert {chunk.usage for chunk in events(Chat(mock_model({"text": "Hi"})))} == {None}


@every_api
@both_ways
def test_valid_but_unwelcome_replies(api, streamed, mock_model):
    client = api(mock_model({"fault": "max-tokens", "text": "The capital is"}, {"fault": "empty"}))
    cut, empty = (ask(client, user("Hi"), streamed) for _ in range(2))
    assert (cut.text, cut.cut_short, empty.text, empty.cut_short) == ("The capital is", True, "", False)


@every_api
@both_ways
def test_http_errors(api, streamed, mock_model):
    errors = {
        "rate-limit": (429, "Rate limit"),
        "quota-exceeded": (429, "quota"),
        "server-error": (500, "had an error"),
        "service-unavailable": (503, "unavailable"),
        "auth-error": (401, "API key"),
        "invalid-request": (400, "invalid"),
        "context-overflow": (400, "maximum context length"),
    }
    client = api(mock_model(*({"fault": fault} for fault in errors)))
    for status, words in errors.values():
        with pytest.raises(api.sdk.APIStatusError, match=words) as raised:
            ask(client, user("Hi"), streamed)
        assert raised.value.status_code == status
        shape = anthropic.types.ErrorResponse if api is Messages else openai.types.ErrorObject
        shape.model_validate(raised.value.body)


@every_api
def test_faults_are_retried_and_a_gap_in_the_script_is_not(api, mock_model):
    faults = [{"fault": "rate-limit", "retry_after": "10ms"}, {"fault": "connection-reset"}]
    url = mock_model(*faults, {"text": "At last"})
    client = api(url, max_retries=3)
    assert ask(client, user("Hi"), streamed=False).text == "At last"
    with pytest.raises(api.sdk.BadRequestError, match=r"does not cover .*And then"):
        ask(client, user("And then?"), streamed=False)
    assert [request["reply"] for request in journal(url)["requests"]] == [1, 2, 3, None]


@every_api
def test_a_wrong_key_is_refused(api, mock_model):
    with pytest.raises(api.sdk.AuthenticationError):
        ask(api(mock_model({"text": "Hi"}), api_key="another-key"), user("Hi"), streamed=False)


@every_api
@pytest.mark.parametrize(
    ("fault", "text", "error"),
    [
        ("connection-reset", "", "without sending a response"),
        ("stream-disconnect", "", "incomplete chunked read"),
        ("partial-disconnect", "one two ", "incomplete chunked read"),
        ("stall", "", "timed out"),
        ("empty-body", "", None),
        ("stream-eof", "", None),
        ("partial-eof", "one two ", None),
        ("stream-error", "one two ", "had an error"),
        ("malformed-json", "one two ", "JSONDecodeError"),
        ("malformed-event", "one two ", "ValidationError"),
        ("wrong-content-type", "one two three four", None),
    ],
)
def test_a_broken_stream(api, fault, text, error, mock_model):
    url = mock_model({"fault": fault, "text": "one two three four"})
    client = api(url, timeout=0.5 if fault == "stall" else 60)
    seen, failure = "", None
    try:
        for event in events(client):
            seen += client.delta(event) or ""
            # The client hands over the error event of Responses, where it raises for the others.
            if getattr(event, "type", None) == "response.failed":
                failure = event.response.error.message
    except Exception as raised:
        failure = f"{raised!r} from {raised.__cause__!r}"
    assert seen == text
    assert error in failure if error else failure is None


@every_api
def test_a_broken_document(api, mock_model):
    faults = {
        "stream-disconnect": api.sdk.APIConnectionError,
        "partial-disconnect": api.sdk.APIConnectionError,
        "empty-body": json.JSONDecodeError,
        "stream-eof": json.JSONDecodeError,
        "partial-eof": json.JSONDecodeError,
        "malformed-json": json.JSONDecodeError,
        "stream-error": api.sdk.InternalServerError,
        "malformed-event": api.sdk.APIResponseValidationError,
    }
    client = api(mock_model(*({"fault": fault} for fault in faults)))
    for error in faults.values():
        with pytest.raises(error):
            ask(client, user("Hi"), streamed=False)


@every_api
@both_ways
def test_a_wrong_content_type(api, streamed, mock_model):
    client = api(mock_model({"text": "Hi"}, {"fault": "wrong-content-type"}))
    request = client.request(user("Hi")) | {"stream": streamed}
    labels = [client.api.with_raw_response.create(**request).headers["content-type"] for _ in range(2)]
    assert labels[:: -1 if streamed else 1] == ["application/json", "text/event-stream"]
