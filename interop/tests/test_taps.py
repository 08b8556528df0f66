"""Taps, with an agent on the official SDKs and a model behind real TLS."""

import contextlib
import http.server
import json
import shlex
import socket
import ssl
import subprocess
import threading

import openai
import pytest
import trustme

from conftest import (
    BINARY,
    DEADLINE,
    ENVIRONMENT,
    INTEROP,
    PYTHON_V1,
    a2alab,
    free_port,
    listening_url,
    mock,
    rules,
    running,
)

AGENT = [PYTHON_V1, str(INTEROP / "python/model_agent_v1.py")]
QUESTION = "When does the ferry leave?"
ANSWER = "The ferry leaves at noon."
PEER_ANSWER = "The capital of Norway is Oslo. It lies at the head of a long fjord."
# It has no vendor's form, and is in no variable, so only a tap can know that it is a key.
KEY = "only-the-agent-has-this"
# No base URL of the machine that runs the tests may be tapped.
PLAIN_ENVIRONMENT = {name: ENVIRONMENT[name] for name in ["PATH", "HOME"] if name in ENVIRONMENT}


def run(*args, cwd, **variables):
    return subprocess.run(
        [BINARY, *args],
        cwd=cwd,
        env=PLAIN_ENVIRONMENT | variables,
        capture_output=True,
        text=True,
        timeout=DEADLINE,
    )


def event(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "small"}
    return f"data: {json.dumps(chunk | {'choices': [choice]})}\n\n".encode()


@contextlib.contextmanager
def tls_model(folder, respond):
    """Serves `respond` over TLS, under an authority whose certificate goes to ca.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(context)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            respond(self)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"https://localhost:{server.server_address[1]}/v1"
        finally:
            server.shutdown()


def begin(handler, status, content_type, length):
    handler.send_response(status)
    handler.send_header("content-type", content_type)
    handler.send_header("content-length", str(length))
    handler.end_headers()


def test_a_started_agent_shows_its_peer_and_its_model(tmp_path):
    port = free_port()
    with mock("--text", ANSWER, command="mock-llm") as model, mock() as peer:
        flags = ["--start", shlex.join(AGENT), "--tap", f"PEER_URL={peer}", "--save", "run.jsonl"]
        args = ["trace", str(port), QUESTION, *flags, "-o", "json"]
        done = run(*args, cwd=tmp_path, OPENAI_BASE_URL=f"{model}/v1")
    assert done.returncode == 0, done.stderr
    runs = json.loads(done.stdout)["runs"]
    assert [(it["service"], it["caller"], it["protocol"], it["answer"], rules(it)) for it in runs] == [
        ("ferry-desk", None, "1.0", ANSWER, []),
        ("peer", "ferry-desk", "1.0", PEER_ANSWER, []),
        ("model", "ferry-desk", "openai-chat", ANSWER, []),
    ]
    saved = a2alab("check", str(tmp_path / "run.jsonl"))[1]["runs"]
    assert [it | {"source": ""} for it in saved] == [it | {"source": ""} for it in runs]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port), DEADLINE)


def test_a_key_that_the_provider_and_the_agent_repeat_is_written_nowhere(tmp_path):
    def refuse(handler):
        key = handler.headers["authorization"].removeprefix("Bearer ")
        received.append(key)
        body = json.dumps({"error": {"message": f"Incorrect API key provided: {key}"}}).encode()
        begin(handler, 401, "application/json", len(body))
        handler.wfile.write(body)

    received = []
    outputs = ["run.jsonl", "report.json", "report.html"]
    with tls_model(tmp_path, refuse) as model:
        flags = ["--start", shlex.join([*AGENT, "--key", KEY]), "--tap", f"OPENAI_BASE_URL={model}"]
        flags += ["--cacert", "ca.pem", "--save", outputs[0], "-o", outputs[1], "-o", outputs[2]]
        done = run("trace", str(free_port()), QUESTION, *flags, cwd=tmp_path)
    assert (done.returncode, received) == (1, [KEY]), done.stderr
    for text in [done.stdout, done.stderr, *((tmp_path / name).read_text() for name in outputs)]:
        assert "provided: ****" in text
        assert KEY not in text


def test_a_tap_streams_from_https_and_checks_the_certificate(tmp_path):
    def stream(handler):
        first, rest = (
            event({"content": "At "}),
            event({"content": "noon."}, "stop") + b"data: [DONE]\n\n",
        )
        begin(handler, 200, "text/event-stream", len(first + rest))
        handler.wfile.write(first)
        if first_arrived.wait(DEADLINE):
            handler.wfile.write(rest)

    def ask(*flags):
        proxy = [BINARY, "proxy", f"model={model}", "--port", "0", *flags]
        with running(proxy, stdout=subprocess.PIPE, text=True) as process:
            url = listening_url(process).removesuffix(" as model")
            client = openai.OpenAI(base_url=url, api_key=KEY, max_retries=0, timeout=DEADLINE)
            messages = [{"role": "user", "content": QUESTION}]
            for chunk in client.chat.completions.create(model="small", messages=messages, stream=True):
                first_arrived.set()
                yield chunk.choices[0].delta.content

    first_arrived = threading.Event()
    with tls_model(tmp_path, stream) as model:
        assert list(ask("--cacert", str(tmp_path / "ca.pem"))) == ["At ", "noon."]
        with pytest.raises(openai.InternalServerError, match=r"(?i)502.*certificate"):
            list(ask())


def test_a_suite_counts_the_calls_and_tokens_of_a_real_agent(tmp_path):
    reply = {"text": ANSWER, "usage": {"input_tokens": 40, "output_tokens": 5}, "times": "always"}
    services = {
        "model": {"mock_llm": {"replies": [reply]}},
        "peer": {"command": [BINARY, "mock", "--port", "${peer.port}"]},
        "agent": {
            "command": AGENT,
            "env": {"OPENAI_BASE_URL": "${model.url}/v1", "PEER_URL": "${peer.url}"},
        },
    }

    def case(tokens):
        of_model = {"service": "model", "contains": PEER_ANSWER, "max_tokens": {"total": tokens}}
        of_peer = {"service": "peer", "count": 1, "contains": QUESTION}
        steps = [{"send": QUESTION}, {"received": of_peer}, {"received": of_model}]
        return {"name": f"within {tokens} tokens", "steps": steps}

    (tmp_path / "a2alab.yaml").write_text(
        json.dumps({"services": services, "cases": [case(45), case(44)]})
    )
    done = run("test", "-o", "json", cwd=tmp_path, TMPDIR=str(tmp_path))
    within, over = json.loads(done.stdout)["cases"]
    assert (within["outcome"], within["notes"]) == ("pass", []), done.stderr
    assert [failure["actual"] for failure in over["failures"]] == ["45 tokens"]


def errors_in(runs):
    found = [(it["service"], finding) for it in runs for finding in it["findings"]]
    return [(on, it["rule"], it["origin"]) for on, it in found if it["severity"] == "error"]


def test_a_fault_is_traced_to_the_model_and_a_retry_that_works_is_none(tmp_path):
    replies = [
        {"when": {"contains": "Busy"}, "fault": "rate-limit", "times": 1},
        {"when": {"contains": "Limit"}, "fault": "max-tokens", "text": ANSWER},
        {"text": ANSWER, "times": "always"},
    ]
    (tmp_path / "model.json").write_text(json.dumps({"replies": replies}))
    with mock(str(tmp_path / "model.json"), command="mock-llm") as model:
        args = ["trace", str(free_port()), "Busy", "Limit", "--start", shlex.join(AGENT)]
        args += ["--max-first-content", "1h", "-o", "report.json"]
        done = run(*args, cwd=tmp_path, OPENAI_BASE_URL=f"{model}/v1")
    runs = json.loads((tmp_path / "report.json").read_text())["runs"]
    assert [it["parent"] for it in runs] == [None, None, 0, 0, 1], done.stderr
    assert errors_in([runs[0], *runs[2:4]]) == []
    assert errors_in(runs[1:2]) == [("ferry-desk", "answer-cut-short", "model")]
    assert done.returncode == 1
    for shown in ["HTTP 429", "try 2", "◄ began here", "2 runs: 1 passed, 1 failed"]:
        assert shown in done.stdout


def test_a_suite_fails_on_what_only_its_taps_show(tmp_path):
    reply = {"fault": "partial-eof", "text": f"{ANSWER} {PEER_ANSWER}", "times": "always"}
    services = {
        "model": {"mock_llm": {"replies": [reply]}},
        "agent": {"command": AGENT, "env": {"OPENAI_BASE_URL": "${model.url}/v1"}},
    }
    cases = [
        {"name": "plain", "send": QUESTION},
        {"name": "allowed", "send": QUESTION, "allow": ["hidden-failure"]},
    ]
    (tmp_path / "a2alab.yaml").write_text(json.dumps({"services": services, "cases": cases}))
    done = run("test", "-o", "json", cwd=tmp_path, TMPDIR=str(tmp_path))
    plain, allowed = json.loads(done.stdout)["cases"]
    assert (plain["outcome"], allowed["outcome"]) == ("fail", "pass"), done.stdout
    assert "hidden-failure" in json.dumps(plain["failures"])
