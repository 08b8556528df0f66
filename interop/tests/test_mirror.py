"""Serves streams to the official clients, and fails where `--clients` predicts something else."""

import contextlib
import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from conftest import DEADLINE, INTEROP, PYTHON_V03, PYTHON_V1, a2alab, mock

CLIENTS = {
    "python-0.3": [PYTHON_V03, "mirror/client_v03.py"],
    "python-1": [PYTHON_V1, "mirror/client_v1.py"],
    "javascript": ["node", "js/client.mjs"],
}
# These clients have no way to ask for 1.0.
ONLY_0_3 = {"python-0.3", "strands"}
BINDINGS = {"jsonrpc": "JSONRPC", "rest": "HTTP+JSON"}
# One case is the reply to a get, which no client would be given for a stream.
FILES = sorted(file for file in INTEROP.parent.glob("testdata/*/*.sse") if "get-reply" not in file.name)
FILES = [file for file in FILES if file.parent.name != "front-ends"]
RPC_ID = rb'("id"\s*:\s*)(%s)(?=\s*[,}])'
# These take seconds and change nothing that a client shows, or only end when a2alab hangs up.
UNMIRRORED = {"slow-first-content", "slow-total", "stall", "buffered-stream", "stream-not-closed"}
NEED_SEVERAL_CALLS = {
    *("task-not-followed", "history-lost", "hidden-failure", "text-lost", "broken-arguments"),
    *("stream-held", "input-dropped", "context-lost", "context-shared", "work-after-cancel"),
}


def first_rpc_id(body):
    """The id in the first envelope, as it is written."""
    data = b"".join(
        line.removeprefix(b"data:") for line in body.splitlines() if line.startswith(b"data:")
    )
    with contextlib.suppress(ValueError, KeyError, AttributeError):
        envelope, _ = json.JSONDecoder().raw_decode(data.decode(errors="replace").lstrip(" \x1e"))
        return json.dumps(envelope["id"]).encode()
    return b"null"


class Replay(BaseHTTPRequestHandler):
    """Answers /N/... with the Nth file. Only the id that must match the request is changed."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        # In a file, a byte order mark is taken for an editor's doing.
        body = FILES[int(self.path.split("/")[1])].read_bytes().removeprefix(b"\xef\xbb\xbf")
        sent = json.dumps(request.get("id")).encode()
        if "id" in request:
            body = re.sub(RPC_ID % re.escape(first_rpc_id(body)), lambda found: found[1] + sent, body)
        is_plain_json = body.lstrip().startswith(b"{") and len(body.strip().splitlines()) == 1
        self.send_response(200)
        self.send_header("content-type", "application/json" if is_plain_json else "text/event-stream")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def replayed():
    """The name, the URL and a2alab's run of each file."""
    runs = a2alab("check", "--clients", *map(str, FILES))[1]["runs"]
    with ThreadingHTTPServer(("127.0.0.1", 0), Replay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = [f"http://127.0.0.1:{server.server_port}/{index}" for index in range(len(FILES))]
        yield [(file.name, url, run) for file, url, run in zip(FILES, urls, runs, strict=True)]
        server.shutdown()


@pytest.fixture(scope="module")
def mocked():
    """The same for the mock, healthy and with each fault, in every version and binding."""
    every_rule = [page["rule"] for page in a2alab("explain")[1]["rules"]]
    # The `request-` rules judge clients and the `card-` rules cards. `event-order` is not for A2A.
    on_streams = [rule for rule in every_rule if not rule.startswith(("request-", "card-"))]
    faults = [
        rule for rule in on_streams if rule not in UNMIRRORED | NEED_SEVERAL_CALLS | {"event-order"}
    ]
    streams = []
    with contextlib.ExitStack() as stack:
        for flags in [[], *(["--fault", fault] for fault in faults)]:
            streams += traced(" ".join(flags), stack.enter_context(mock(*flags)))
        yield streams


def traced(name, url):
    """Yields the name, the URL and a2alab's run of a mock, in every version and binding."""
    for version in ("0.3", "1.0"):
        for binding, path in (("jsonrpc", "/"), ("rest", "/rest")):
            protocol = ["--a2a-version", version, "--transport", binding]
            run = a2alab("trace", url, "hi", "--clients", *protocol)[1]["runs"][0]
            # Past a limit, a2alab stops reading and predicts nothing.
            if run["clients"]:
                asked = {"protocol": version, "binding": binding}
                yield " ".join([name, *protocol]), url + path, run | asked


def outcomes_of(program, requests):
    """Returns what a real client makes of each request."""
    done = subprocess.run(
        program,
        input=json.dumps(requests),
        capture_output=True,
        text=True,
        cwd=INTEROP,
        timeout=DEADLINE + len(requests),
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def differences(client, program, streams):
    streams = [stream for stream in streams if client not in ONLY_0_3 or stream[2]["protocol"] != "1.0"]
    streams = [stream for stream in streams if stream[2]["binding"]]
    requests = [
        {"url": url, "binding": BINDINGS[run["binding"]], "version": run["protocol"] or "0.3"}
        for _, url, run in streams
    ]
    outcomes = outcomes_of(program, requests)
    assert len(outcomes) > 80 and {bool(outcome["error"]) for outcome in outcomes} == {True, False}
    found = []
    for (name, _, run), real in zip(streams, outcomes, strict=True):
        ours = next(view for view in run["clients"] if view["client"] == client)
        # A report masks secrets, and keeps their length.
        same_text = re.fullmatch(re.escape(ours["text"]).replace(r"\*", "."), real["text"])
        if not same_text or bool(ours["error"]) != bool(real["error"]):
            found.append(f"{name}: predicted {ours}, but got {real}")
    return found


@pytest.mark.parametrize("client", CLIENTS)
def test_predictions_match_the_real_client_on_saved_streams(client, replayed):
    assert not (found := differences(client, CLIENTS[client], replayed)), "\n".join(found)


@pytest.mark.parametrize("client", CLIENTS)
def test_predictions_match_the_real_client_on_the_mock(client, mocked):
    assert not (found := differences(client, CLIENTS[client], mocked)), "\n".join(found)
