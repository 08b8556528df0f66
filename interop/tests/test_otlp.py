"""`--otlp`, decoded with the official classes of `opentelemetry-proto`."""

import asyncio
import contextlib
import http.server
import json
import queue
import shlex
import signal
import socket
import subprocess
import threading
from dataclasses import dataclass, field

import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from conftest import BINARY, DEADLINE, INTEROP, command, free_port, listening_url, mock, running
from test_mcp_reader import converse, ferry_server, serving
from test_taps import AGENT, KEY, PLAIN_ENVIRONMENT, QUESTION, run

ANSWER = "The ferry leaves at noon from pier four, and the trip takes about"
SAMPLE = str(INTEROP.parent / "testdata/samples/caipe-clean.sse")
COLLECTOR_KEY = "made-up-collector-key"
PROTOBUF = {"content-type": "application/x-protobuf"}


@dataclass
class Call:
    service: str
    span: Span

    @property
    def attributes(self):
        return values(self.span.attributes)


@dataclass
class Collector:
    url: str = ""
    requests: list = field(default_factory=list)
    arrivals: queue.SimpleQueue = field(default_factory=queue.SimpleQueue)

    def calls(self):
        """Returns the spans in the order of their start. A field with a wrong number fails here."""
        found = []
        for _, _, body in self.requests:
            request = service.ExportTraceServiceRequest.FromString(body)
            request.DiscardUnknownFields()
            assert request.ByteSize() == len(body)
            for group in request.resource_spans:
                name = values(group.resource.attributes)["service.name"]
                found += [Call(name, span) for scope in group.scope_spans for span in scope.spans]
        return sorted(found, key=lambda call: call.span.start_time_unix_nano)

    def everything(self):
        return "".join(f"{path}{headers}{body!r}" for path, headers, body in self.requests)


def values(attributes):
    def plain(value):
        kind = value.WhichOneof("value")
        if kind == "array_value":
            return [plain(item) for item in value.array_value.values]
        return getattr(value, kind)

    return {pair.key: plain(pair.value) for pair in attributes}


@contextlib.contextmanager
def collecting(*replies):
    """Gives each of `replies` once, as a status, headers and a body, and then accepts all."""
    collector = Collector()
    pending = list(replies)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            collector.requests.append((self.path, dict(self.headers), body))
            status, headers, reply = pending.pop(0) if pending else (200, PROTOBUF, b"")
            self.send_response(status)
            for name, value in (headers | {"content-length": str(len(reply))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply)
            collector.arrivals.put(None)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        collector.url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield collector
        finally:
            server.shutdown()


@contextlib.contextmanager
def proxy(*args, **variables):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    line = [BINARY, "proxy", "--port", "0", *args]
    with running(line, env=PLAIN_ENVIRONMENT | variables, **pipes) as process:
        yield process, listening_url(process).split()[0]


def stop(process):
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=DEADLINE)[1]
    assert process.returncode == 0, errors
    return errors


def trace_a_cut_answer(folder, *flags, **variables):
    """Traces an agent on the official SDKs whose model stops at its limit, and saves run.jsonl."""
    script = folder / "model.yaml"
    script.write_text(json.dumps({"replies": [{"text": ANSWER, "fault": "max-tokens"}]}))
    with mock(script, command="mock-llm") as model, mock() as peer:
        start = ["--start", shlex.join([*AGENT, "--key", KEY]), "--tap", f"PEER_URL={peer}"]
        args = ["trace", str(free_port()), QUESTION, *start, "--save", "run.jsonl", *flags]
        return run(*args, cwd=folder, OPENAI_BASE_URL=f"{model}/v1", **variables)


def test_a_trace_arrives_as_a_tree_with_its_findings_and_without_its_text(tmp_path):
    with collecting() as collector:
        flags = ["--otlp", f"{collector.url}/otel/", "--token", "made-up-agent-token", "-o", "json"]
        headers = f"x-team={COLLECTOR_KEY}, x-pair=a%2Cb=c"
        done = trace_a_cut_answer(tmp_path, *flags, OTEL_EXPORTER_OTLP_HEADERS=headers)
    assert done.returncode == 1 and "sent 3 spans" in done.stderr, done.stderr
    [(path, headers, _)] = collector.requests
    assert path == "/otel/v1/traces"
    assert headers.items() >= (PROTOBUF | {"x-team": COLLECTOR_KEY, "x-pair": "a,b=c"}).items()
    for private in ["made-up-agent-token", KEY, "ferry leave", "pier", "trip takes", "Oslo"]:
        assert private not in collector.everything()

    front, peer, model = calls = collector.calls()
    assert [(call.service, call.span.name) for call in calls] == [
        ("ferry-desk", "SendStreamingMessage"),
        ("peer", "SendStreamingMessage"),
        ("model", "chat small"),
    ]
    assert f"00-{front.span.trace_id.hex()}-{front.span.span_id.hex()}-01" in (
        (tmp_path / "run.jsonl").read_text()
    )
    assert not front.span.parent_span_id
    for inner in [peer.span, model.span]:
        assert (inner.trace_id, inner.parent_span_id) == (front.span.trace_id, front.span.span_id)
        assert inner.start_time_unix_nano < inner.end_time_unix_nano
        assert inner.kind == Span.SPAN_KIND_CLIENT and len(inner.span_id) == 8

    runs = json.loads(done.stdout)["runs"]
    assert front.attributes["a2a.task.id"] == runs[0]["task_id"]
    assert front.attributes["gen_ai.conversation.id"] == runs[0]["context_id"]
    expected = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "small",
        "gen_ai.response.finish_reasons": ["length"],
        "gen_ai.usage.input_tokens": runs[2]["usage"]["input_tokens"],
        "gen_ai.usage.output_tokens": runs[2]["usage"]["output_tokens"],
        "server.address": "127.0.0.1",
    }
    assert {key: model.attributes.get(key) for key in expected} == expected
    assert (front.span.status.code, peer.span.status.code) == (Status.STATUS_CODE_ERROR, 0)
    assert front.attributes["error.type"] == "answer-cut-short"
    [event] = front.span.events
    assert event.name == "answer-cut-short"
    assert values(event.attributes)["a2alab.finding.origin"] == "model"

    with collecting() as again:
        run("check", "run.jsonl", "--otlp", again.url, "--otlp-content", cwd=tmp_path)
    ids = [[(it.span.trace_id, it.span.span_id) for it in side] for side in [calls, again.calls()]]
    assert ids[0] == ids[1]
    front, _, model = again.calls()
    assert json.loads(front.attributes["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": QUESTION}]}
    ]
    [output] = json.loads(model.attributes["gen_ai.output.messages"])
    assert (output["parts"][0]["content"], output["finish_reason"]) == (ANSWER, "length")
    assert "a2alab.finding.message" in values(front.span.events[0].attributes)


def test_a_call_without_taps_is_one_span_and_its_text_has_no_credential(tmp_path):
    token = "made-up-agent-token"
    vendor_key = "sk-ant-api03-" + "aB3xZ9" * 12
    with collecting() as collector, mock() as agent:
        run("trace", agent, "Hi", cwd=tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=collector.url)
        assert collector.requests == []
        flags = ["--token", token, "--otlp", f"{collector.url}/v1/traces", "--otlp-content"]
        run("trace", agent, f"Use {token} or {vendor_key}", *flags, cwd=tmp_path)
    [call] = collector.calls()
    assert (call.service, collector.requests[0][0]) == ("agent", "/v1/traces")
    assert "Use *" in call.attributes["gen_ai.input.messages"]
    assert token not in collector.everything() and vendor_key not in collector.everything()


def test_a_suite_sends_each_step_with_its_case(tmp_path):
    model = {"OPENAI_BASE_URL": "${model.url}/v1", "PORT": "${desk.port}"}
    suite = {
        "services": {"model": {"mock_llm": "model.yaml"}, "desk": {"command": AGENT, "env": model}},
        "cases": [{"name": "times", "steps": [{"send": QUESTION}]}],
    }
    (tmp_path / "a2alab.yaml").write_text(json.dumps(suite))
    (tmp_path / "model.yaml").write_text("replies: [{text: At noon.}]")
    with collecting() as collector:
        done = run("test", "--otlp", collector.url, cwd=tmp_path, TMPDIR=str(tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    desk, model = collector.calls()
    assert (desk.service, model.service) == ("desk", "model")
    assert model.span.parent_span_id == desk.span.span_id
    assert desk.attributes["a2alab.case"] == "times"


def test_the_proxy_sends_calls_to_a_tool_server_while_it_runs():
    with (
        collecting() as collector,
        serving(ferry_server().streamable_http_app()) as server,
        proxy(f"tools={server}/mcp", "--otlp", collector.url, "--otlp-content") as (process, url),
    ):
        asyncio.run(converse(url, "legacy"))
        collector.arrivals.get(timeout=DEADLINE)
        stop(process)
    calls = {call.span.name: call.attributes for call in collector.calls()}
    timetable = calls["tools/call timetable"]
    assert (timetable["mcp.method.name"], timetable["gen_ai.tool.name"]) == ("tools/call", "timetable")
    assert "quay" in json.loads(timetable["gen_ai.tool.call.arguments"])
    assert "09:00" in timetable["gen_ai.tool.call.result"]
    failures = {name: it["error.type"] for name, it in calls.items() if "error.type" in it}
    assert failures == {"tools/call broken": "tool_error"}


def test_the_proxy_forwards_while_the_collector_hangs_and_when_it_is_down():
    with mock() as agent, socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(DEADLINE)
        flags = ["--otlp", f"http://127.0.0.1:{silent.getsockname()[1]}"]
        with proxy(agent, *flags, OTEL_EXPORTER_OTLP_TIMEOUT="3600000") as (process, url):
            assert command("send", url, "Hi").returncode == 0
            with silent.accept()[0]:
                assert command("send", url, "Hi again").returncode == 0
                silent.close()
            assert any("cannot send spans" in line for line in process.stderr)
            assert command("send", url, "And again").returncode == 0
            assert "could not send 3 of 3 spans" in stop(process)


def test_many_spans_go_in_batches_each_with_its_own_id(tmp_path):
    with collecting() as collector:
        done = run("check", *[SAMPLE] * 600, "--otlp", collector.url, cwd=tmp_path)
    assert "sent 600 spans" in done.stderr and len(collector.requests) == 2
    assert len({call.span.trace_id for call in collector.calls()}) == 600
    assert collector.calls()[0].attributes["a2alab.start_unknown"] is True


def partly(rejected, message):
    partial = service.ExportTracePartialSuccess(rejected_spans=rejected, error_message=message)
    return (
        200,
        PROTOBUF,
        service.ExportTraceServiceResponse(partial_success=partial).SerializeToString(),
    )


@pytest.mark.parametrize(
    ("replies", "code", "posts", "told"),
    [
        ([(503, {"retry-after": "0"}, b"")], 0, 2, "sent 2 spans"),
        ([(429, {"retry-after": "0"}, b"")] * 3, 2, 3, "HTTP 429"),
        ([(401, {}, f"bad key {COLLECTOR_KEY}".encode())], 2, 1, "HTTP 401: bad key *"),
        ([(307, {"location": "/elsewhere"}, b"")], 2, 1, "a redirect is not followed"),
        ([(200, {"content-type": "text/html"}, b"<html>")], 2, 1, "a web page"),
        ([partly(1, "too old")], 2, 1, "could not send 1 of 2 spans"),
        ([partly(0, "use gzip")], 0, 1, "warns: use gzip"),
    ],
)
def test_what_the_collector_answers_is_told(replies, code, posts, told, tmp_path):
    with collecting(*replies) as collector:
        args = ["check", SAMPLE, SAMPLE, "--otlp", collector.url, "-o", "json"]
        done = run(*args, cwd=tmp_path, OTEL_EXPORTER_OTLP_HEADERS=f"x-team={COLLECTOR_KEY}")
    assert (done.returncode, len(collector.requests)) == (code, posts), done.stderr
    assert told in done.stderr and COLLECTOR_KEY not in done.stderr + done.stdout
    assert len(json.loads(done.stdout)["runs"]) == 2


@pytest.mark.parametrize(
    ("variable", "value", "told"),
    [
        ("OTEL_EXPORTER_OTLP_HEADERS", f"Bearer {COLLECTOR_KEY}", "is not a list of headers"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "soon", "is not a number"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "50", "gave no reply"),
    ],
)
def test_a_wrong_setting_or_a_silent_collector_is_an_error(variable, value, told, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        done = run("check", SAMPLE, "--otlp", url, cwd=tmp_path, **{variable: value})
    assert done.returncode == 2 and told in done.stderr and COLLECTOR_KEY not in done.stderr
