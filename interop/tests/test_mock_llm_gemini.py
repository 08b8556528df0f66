"""Drives `mock-llm` with the official Gemini client."""

import json

import pytest
from google import genai
from google.genai import errors, types
from google.oauth2.credentials import Credentials

from conftest import INTEROP, MODEL_KEY, mock
from model_clients import gemini, journal

# The client only warns of a value that its enums lack.
pytestmark = pytest.mark.filterwarnings("error:.*is not a valid")
FROZEN = INTEROP.parent / "testdata/frozen/model-script-v1.yaml"
FORECAST = types.Tool(function_declarations=[types.FunctionDeclaration(name="forecast")])
both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])


def ask(client, contents, streamed, **config):
    """Returns the parts of the reply, and its last event."""
    request = {"model": "small", "contents": contents, "config": config}
    if streamed:
        events = list(client.models.generate_content_stream(**request))
    else:
        events = [client.models.generate_content(**request)]
    assert not any(event.candidates[0].finish_reason for event in events[:-1])
    return [part for event in events for part in event.parts or []], events[-1]


def text(parts, thought=None):
    return "".join(part.text for part in parts if part.text and part.thought == thought)


@both_ways
def test_a_round_of_thoughts_and_function_calls(streamed):
    question = types.UserContent("How is the weather?")
    with mock(FROZEN, command="mock-llm") as url:
        client = gemini(url)
        parts, last = ask(client, [question], streamed, tools=[FORECAST])
        results = [
            types.Part.from_function_response(name="forecast", response=response)
            for response in ({"result": "-4 °C"}, {"degrees": 2})
        ]
        history = [question, types.ModelContent(parts), types.UserContent(results)]
        answer, _ = ask(client, history, streamed, tools=[FORECAST])
    assert (text(parts, thought=True), text(parts)) == ("Two cities, so two calls.", "Let me look.")
    first, second = (part for part in parts if part.function_call)
    assert (first.function_call.args, first.thought_signature) == (
        {"city": "Tromsø", "days": 2},
        b"mock",
    )
    assert second.function_call == types.FunctionCall(
        id="call_oslo", name="forecast", args={"city": "Oslo"}
    )
    assert (last.candidates[0].finish_reason, last.model_version) == ("STOP", "small")
    assert last.usage_metadata == types.GenerateContentResponseUsageMetadata(
        prompt_token_count=11, thoughts_token_count=5, candidates_token_count=17, total_token_count=33
    )
    assert text(answer) == 'The tools said: -4 °C\n{"degrees":2}'


@both_ways
def test_a_chat_runs_a_function_by_itself_and_keeps_its_history(streamed, mock_model):
    def forecast(city: str) -> str:
        """Returns the weather."""
        return f"rain in {city}"

    url = mock_model(
        {"when": {"tool_result": True}, "text": "Expect {{tool_result}}."},
        {"tool_calls": [{"name": "forecast", "arguments": {"city": "{{user_text}}"}}]},
        {"text": "You said {{user_text}}"},
    )
    client = gemini(url)
    chat = client.chats.create(model="small", config={"tools": [forecast]})

    def say(message):
        events = chat.send_message_stream(message) if streamed else [chat.send_message(message)]
        return text(part for event in events for part in event.parts)

    assert [say("Oslo"), say("Thanks")] == ["Expect rain in Oslo.", "You said Thanks"]
    assert "rain in Oslo" in json.dumps(journal(url)["requests"][-1]["body"])


def test_chunks_arrive_as_scripted(mock_model):
    chunks = ["a <th", "ink>\n\n", "語"]
    parts, _ = ask(gemini(mock_model({"chunks": chunks})), "Hi", streamed=True)
    assert [part.text for part in parts] == chunks


def test_every_field_of_a_reply_is_one_that_the_client_knows(mock_model):
    reply = {"reasoning": "Hm, so.", "text": "Hi there", "tool_calls": [{"name": "forecast"}]}
    client = gemini(mock_model(reply))
    request = {"contents": [{"parts": [{"text": "Hi"}]}]}
    # With no `alt=sse`, the stream is one array. The client's types forbid unknown fields.
    body = client._api_client.request("post", "models/small:streamGenerateContent", request).body
    events = [types.GenerateContentResponse.model_validate(event) for event in json.loads(body)]
    assert [len(event.parts) for event in events] == [1] * 5


@pytest.mark.parametrize(
    "options",
    [
        {"api_version": "v1"},
        {"api_version": "v1beta"},
        {"api_version": "v1alpha"},
        {"vertexai": True, "api_key": MODEL_KEY},
        {"vertexai": True, "project": "p", "location": "l", "credentials": Credentials(MODEL_KEY)},
    ],
    ids=["v1", "v1beta", "v1alpha", "vertex-express", "vertex"],
)
def test_each_version_reaches_every_route(options, mock_model):
    url = mock_model({"text": "Hi there"})
    if "vertexai" in options:
        client = genai.Client(http_options={"base_url": url}, **options)
    else:
        client = gemini(url, **options)
    counted = client.models.count_tokens(model="small", contents="Hi " * 100).total_tokens
    parts, last = ask(client, "Hi " * 100, streamed=True)
    assert text(parts) == "Hi there"
    assert 75 < counted <= last.usage_metadata.prompt_token_count
    embedded = client.models.embed_content(
        model="m", contents=["a", "b"], config={"output_dimensionality": 3}
    )
    assert [len(embedding.values) for embedding in embedded.embeddings] == [3, 3]
    assert [model.name for model in client.models.list()] == ["models/mock"]
    assert client.models.get(model="small").name == "models/small"


def test_the_environment_points_the_client_at_the_mock(monkeypatch):
    with mock(FROZEN, command="mock-llm") as url:
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", url)
        client = genai.Client(vertexai=False, api_key="none")
        assert client._api_client._http_options.base_url.startswith(url)
        assert [model.name for model in client.models.list()] == ["models/small", "models/large"]
        with pytest.raises(errors.ClientError, match="404 NOT_FOUND"):
            client.models.get(model="other")


@both_ways
def test_valid_but_unwelcome_replies(streamed, mock_model):
    replies = [
        ({"fault": "max-tokens", "text": "The capital is"}, "The capital is", "MAX_TOKENS"),
        ({"fault": "empty"}, "", "STOP"),
        ({"tool_calls": [{"name": "f", "arguments": '{"city": "Os'}]}, "", "MALFORMED_FUNCTION_CALL"),
    ]
    client = gemini(mock_model(*(reply for reply, *_ in replies)))
    for _, said, reason in replies:
        parts, last = ask(client, "Hi", streamed)
        assert (text(parts), last.candidates[0].finish_reason, last.function_calls) == (
            said,
            reason,
            None,
        )


@both_ways
def test_http_errors(streamed, mock_model):
    faults = {
        "rate-limit": "429 RESOURCE_EXHAUSTED.*Rate limit.*'retryDelay': '1.5s'",
        "quota-exceeded": "429 RESOURCE_EXHAUSTED.*quota",
        "server-error": "500 INTERNAL",
        "service-unavailable": "503 UNAVAILABLE",
        "auth-error": "401 UNAUTHENTICATED",
        "invalid-request": "400 INVALID_ARGUMENT",
        "context-overflow": "400 INVALID_ARGUMENT.*exceeds the maximum number of tokens allowed",
    }
    client = gemini(mock_model(*({"fault": fault, "retry_after": "1500ms"} for fault in faults)))
    for words in [*faults.values(), "400 INVALID_ARGUMENT.*does not cover"]:
        with pytest.raises(errors.APIError, match=words) as raised:
            ask(client, "Hi", streamed)
        assert raised.value.details["error"]["code"] == raised.value.code


def test_a_wrong_key_is_refused(mock_model):
    client = gemini(mock_model({"text": "Hi"}), api_key="another-key")
    with pytest.raises(errors.ClientError, match="401 UNAUTHENTICATED"):
        ask(client, "Hi", streamed=False)
    with pytest.raises(errors.ClientError, match="401 UNAUTHENTICATED"):
        client.models.list()


@pytest.mark.parametrize(
    ("fault", "said", "ending"),
    [
        ("connection-reset", "", "without sending a response"),
        ("stream-disconnect", "", "incomplete chunked read"),
        ("partial-disconnect", "one two ", "incomplete chunked read"),
        ("stall", "", "timed out"),
        ("empty-body", "", None),
        ("stream-eof", "", None),
        ("partial-eof", "one two ", None),
        ("stream-error", "one two ", "500 INTERNAL"),
        ("malformed-json", "one two ", "Failed to parse"),
        ("malformed-event", "one two ", None),
        ("wrong-content-type", "one two three four", "STOP"),
    ],
)
def test_a_broken_stream(fault, said, ending, mock_model):
    url = mock_model({"fault": fault, "text": "one two three four"})
    client = gemini(url, timeout=500 if fault == "stall" else 60_000)
    seen, end = "", None
    try:
        for event in client.models.generate_content_stream(model="small", contents="Hi"):
            seen += event.text or ""
            end = event.candidates[0].finish_reason
    except Exception as raised:
        end = repr(raised)
    assert seen == said
    assert ending in end if ending else end is None


def test_a_broken_document(mock_model):
    faults = {
        "stream-disconnect": "incomplete chunked read",
        "partial-disconnect": "incomplete chunked read",
        "stream-eof": "line 1 column",
        "partial-eof": "line 1 column",
        "malformed-json": "line 1 column",
        "stream-error": "500 INTERNAL",
    }
    silent = ["empty-body", "malformed-event"]
    client = gemini(mock_model(*({"fault": fault} for fault in [*faults, *silent])))
    for words in faults.values():
        with pytest.raises(Exception, match=words):
            ask(client, "Hi", streamed=False)
    for _ in silent:
        assert client.models.generate_content(model="small", contents="Hi").candidates is None
