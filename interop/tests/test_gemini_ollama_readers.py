"""Holds the readers of Gemini and Ollama to the official clients, on bytes from a small server."""

import contextlib
import json
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import ollama
import pytest
from google import genai
from google.genai import errors, types

from conftest import DEADLINE, proxied, rules

PROMPT = "How is the weather?"
PIECES = ["It is -4 °C,", ' "cold".\n\n', "日本語 too."]
CALLS = [("forecast", {"city": "Tromsø", "days": 2}), ("forecast", {"city": "Oslo"})]


@contextlib.contextmanager
def serving(media_type, body, folder):
    """Yields a proxy in front of a server that answers every POST with `body`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.send_header("content-type", media_type)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with proxied(f"http://127.0.0.1:{server.server_port}", folder) as proxy:
                yield proxy
        finally:
            server.shutdown()


def calls_of(run):
    return [(call["name"], call["arguments"]) for call in run["tool_calls"]]


def usage_of(run):
    return run["usage"]["input_tokens"], run["usage"]["output_tokens"]


TEXT_PARTS = [{"text": piece} for piece in PIECES]
CALL_PARTS = [{"functionCall": {"name": name, "args": args}} for name, args in CALLS]
# The parts, the finish reason, and what a2alab should make of it.
GEMINI_REPLIES = {
    "text": ([{"text": "Hm.", "thought": True}, *TEXT_PARTS], "STOP", "stop"),
    "parallel calls": ([{"text": "Wait."}, *CALL_PARTS], "STOP", "tool-calls"),
    "only a call": (CALL_PARTS[:1], "STOP", "tool-calls"),
    "token limit": (TEXT_PARTS[:1], "MAX_TOKENS", "length"),
    "filter": (TEXT_PARTS[:1], "SAFETY", "content-filter"),
}


def gemini_events(groups, reason):
    events = [{"candidates": [{"content": {"role": "model", "parts": parts}}]} for parts in groups]
    events[-1]["candidates"][0]["finishReason"] = reason
    events[-1]["usageMetadata"] = {"promptTokenCount": 12, "candidatesTokenCount": 3}
    return events


def as_sse(events):
    return "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events)


def gemini_client(url):
    options = types.HttpOptions(base_url=url, timeout=DEADLINE * 1000)
    return genai.Client(vertexai=False, api_key="made-up-key-123", http_options=options)


def assert_read_as_gemini_does(run, chunks, sent_reason, reason):
    assert run["protocol"] == "gemini"
    assert (run["request"]["model"], run["message"]) == ("small", PROMPT)
    assert run["answer"] == "".join(chunk.text or "" for chunk in chunks)
    calls = [call for chunk in chunks for call in chunk.function_calls or []]
    assert calls_of(run) == [(call.name, call.args) for call in calls]
    assert (chunks[-1].candidates[0].finish_reason, run["stop_reason"]) == (sent_reason, reason)
    usage = chunks[-1].usage_metadata
    assert usage_of(run) == (usage.prompt_token_count, usage.candidates_token_count)
    assert rules(run) == ([] if sent_reason == "STOP" else ["answer-cut-short"])


@pytest.mark.parametrize(("parts", "sent", "reason"), GEMINI_REPLIES.values(), ids=GEMINI_REPLIES)
class TestGemini:
    def test_whole(self, parts, sent, reason, tmp_path):
        body = json.dumps(gemini_events([parts], sent)[0], indent=2)
        with serving("application/json", body, tmp_path) as proxy, gemini_client(proxy.url) as client:
            reply = client.models.generate_content(model="small", contents=PROMPT)
            assert_read_as_gemini_does(*proxy.runs(), [reply], sent, reason)

    def test_sse(self, parts, sent, reason, tmp_path):
        body = as_sse(gemini_events([[part] for part in parts], sent))
        with serving("text/event-stream", body, tmp_path) as proxy, gemini_client(proxy.url) as client:
            chunks = list(client.models.generate_content_stream(model="small", contents=PROMPT))
            assert_read_as_gemini_does(*proxy.runs(), chunks, sent, reason)

    def test_json_array(self, parts, sent, reason, tmp_path):
        """The official client never asks for this form, so only its types read the items."""
        body = json.dumps(gemini_events([[part] for part in parts], sent), indent=2)
        with serving("application/json", body, tmp_path) as proxy:
            request = json.dumps({"contents": [{"parts": [{"text": PROMPT}]}]}).encode()
            url = f"{proxy.url}/v1/models/small:streamGenerateContent"
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(url, request, DEADLINE) as response:
                items = json.load(response)
            chunks = [types.GenerateContentResponse.model_validate(item) for item in items]
            assert_read_as_gemini_does(*proxy.runs(), chunks, sent, reason)


@pytest.mark.parametrize("prefix", ["data: ", ""])
def test_gemini_fails_where_its_client_raises(prefix, tmp_path):
    error = {"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}}
    start = {"candidates": [{"content": {"parts": TEXT_PARTS}}]}
    body = f"{as_sse([start])}{prefix}{json.dumps(error)}\r\n\r\n"
    with serving("text/event-stream", body, tmp_path) as proxy, gemini_client(proxy.url) as client:
        stream = client.models.generate_content_stream(model="small", contents=PROMPT)
        text = next(stream).text
        with pytest.raises(errors.APIError, match="Overloaded"):
            next(stream)
        [run] = proxy.runs()
    assert (run["answer"], run["stop_reason"], rules(run)) == (text, "error", ["rpc-error"])


def test_a_request_that_geminis_client_wrote_is_read(tmp_path):
    body = json.dumps(gemini_events([TEXT_PARTS], "STOP")[0])
    name, arguments = CALLS[0]
    contents = [
        types.UserContent(PROMPT),
        types.ModelContent(types.Part.from_function_call(name=name, args=arguments)),
        types.UserContent(types.Part.from_function_response(name=name, response={"error": "down"})),
    ]
    tool = types.Tool(function_declarations=[types.FunctionDeclaration(name=name)])
    config = types.GenerateContentConfig(system_instruction="Be brief.", tools=[tool])
    with serving("application/json", body, tmp_path) as proxy, gemini_client(proxy.url) as client:
        client.models.generate_content(model="small", contents=contents, config=config)
        request = proxy.runs()[0]["request"]
    assert (request["system"], request["tools"]) == ("Be brief.", [name])
    question, call, result = request["messages"]
    assert (question["text"], call["tool_calls"][0]["arguments"]) == (PROMPT, arguments)
    assert result["result_of"] == {"id": None, "name": name, "is_error": True}


OLLAMA_CALLS = [{"function": {"name": name, "arguments": args}} for name, args in CALLS]
OLLAMA_REPLIES = {
    "text": (PIECES, [], "stop", "stop"),
    "parallel calls": (["Wait."], OLLAMA_CALLS, "stop", "tool-calls"),
    "only a call": ([], OLLAMA_CALLS[:1], "stop", "tool-calls"),
    "token limit": (PIECES[:1], [], "length", "length"),
}


def ollama_lines(bodies, reason):
    lines = [{"model": "small", "done": False, **body} for body in bodies]
    lines[-1] |= {"done": True, "done_reason": reason, "prompt_eval_count": 12, "eval_count": 3}
    return "".join(json.dumps(line) + "\n" for line in lines)


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    ("pieces", "calls", "sent", "reason"), OLLAMA_REPLIES.values(), ids=OLLAMA_REPLIES
)
def test_ollama_chat(pieces, calls, sent, reason, streamed, tmp_path):
    messages = [{"content": "".join(pieces), "thinking": "Hm.", "tool_calls": calls}]
    if streamed:
        messages = [{"thinking": "Hm."}, *({"content": it} for it in pieces), {"tool_calls": calls}]
    body = ollama_lines([{"message": {"role": "assistant", **it}} for it in messages], sent)
    with serving("application/x-ndjson", body, tmp_path) as proxy:
        question = [{"role": "user", "content": PROMPT}]
        reply = ollama.Client(proxy.url).chat("small", question, stream=streamed)
        chunks = list(reply) if streamed else [reply]
        [run] = proxy.runs()

    assert (run["protocol"], run["message"]) == ("ollama", PROMPT)
    assert run["answer"] == "".join(chunk.message.content or "" for chunk in chunks)
    official = [call.function for chunk in chunks for call in chunk.message.tool_calls or []]
    assert calls_of(run) == [(function.name, function.arguments) for function in official]
    assert (chunks[-1].done_reason, run["stop_reason"]) == (sent, reason)
    assert usage_of(run) == (chunks[-1].prompt_eval_count, chunks[-1].eval_count)
    assert rules(run) == ([] if sent == "stop" else ["answer-cut-short"])


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
def test_ollama_generate(streamed, tmp_path):
    pieces = PIECES if streamed else ["".join(PIECES)]
    body = ollama_lines([{"response": piece} for piece in pieces], "stop")
    with serving("application/x-ndjson", body, tmp_path) as proxy:
        reply = ollama.Client(proxy.url).generate("small", PROMPT, system="Be brief.", stream=streamed)
        text = "".join(chunk.response for chunk in reply) if streamed else reply.response
        [run] = proxy.runs()
    assert (run["answer"], run["stop_reason"], rules(run)) == (text, "stop", [])
    assert (run["message"], run["request"]["system"]) == (PROMPT, "Be brief.")


def test_ollama_fails_where_its_client_raises(tmp_path):
    body = '{"model": "small", "response": "It is", "done": false}\n{"error": "out of memory"}\n'
    with serving("application/x-ndjson", body, tmp_path) as proxy:
        stream = ollama.Client(proxy.url).generate("small", PROMPT, stream=True)
        text = next(stream).response
        with pytest.raises(ollama.ResponseError, match="out of memory"):
            next(stream)
        [run] = proxy.runs()
    assert (run["answer"], run["stop_reason"], rules(run)) == (text, "error", ["rpc-error"])
