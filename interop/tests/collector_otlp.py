"""`--otlp` against the Collector's own receiver, in `otel-tui`. Only `.ci/extras/otlp` runs this."""

import contextlib
import json
import re
import socket
import subprocess
import time

import pytest

from conftest import DEADLINE, free_port
from test_otlp import COLLECTOR_KEY, SAMPLE, trace_a_cut_answer
from test_taps import run


def wait_until(is_met, describe):
    deadline = time.monotonic() + DEADLINE
    while not is_met():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.1)


class Viewer:
    """`otel-tui` in a terminal of its own. It takes only spans that come with COLLECTOR_KEY."""

    def __init__(self, folder):
        self.socket = folder / "tmux"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def tmux(self, *args):
        line = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *args]
        return subprocess.run(line, check=True, capture_output=True, text=True, timeout=DEADLINE).stdout

    def start(self):
        ports = ["--host", "127.0.0.1", "--http", str(self.port), "--grpc", str(free_port())]
        program = ["env", f"AUTH_TOKEN={COLLECTOR_KEY}", "otel-tui", "--disable-internal-metrics"]
        self.tmux("new-session", "-d", "-x", "250", "-y", "120", *program, *ports)

    def is_listening(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port), DEADLINE):
            return True
        return False

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def wait_for(self, *patterns):
        wait_until(lambda: all(re.search(pattern, self.screen()) for pattern in patterns), self.screen)


@pytest.fixture
def viewer(tmp_path):
    viewer = Viewer(tmp_path)
    viewer.start()
    try:
        wait_until(viewer.is_listening, viewer.screen)
        yield viewer
    finally:
        viewer.tmux("kill-server")


def test_the_receiver_stores_the_tree_with_its_attributes_and_findings(viewer, tmp_path):
    headers = f"authorization=Bearer%20{COLLECTOR_KEY}"
    flags = ["--otlp", viewer.url, "-o", "json"]
    done = trace_a_cut_answer(tmp_path, *flags, OTEL_EXPORTER_OTLP_HEADERS=headers)
    assert "sent 3 spans" in done.stderr, done.stderr
    task = json.loads(done.stdout)["runs"][0]["task_id"]
    trace, span = re.search(r"00-(\w{32})-(\w{16})-01", (tmp_path / "run.jsonl").read_text()).groups()

    viewer.wait_for("ferry-desk .* SendStreamingMessage", "peer .* SendStreamingMessage", "chat small")
    viewer.tmux("send-keys", "Enter")
    viewer.wait_for(trace, span, f"a2a.task.id: {task}", "answer-cut-short", "finding.origin: model")
    viewer.tmux("send-keys", "Down", "Down")
    viewer.wait_for(f"parent span id: {span}", "gen_ai.request.model: small")


def test_the_receivers_refusal_is_told(viewer, tmp_path):
    done = run("check", SAMPLE, "--otlp", viewer.url, cwd=tmp_path)
    assert done.returncode == 2, done.stderr
    assert "HTTP 401" in done.stderr and "OTEL_EXPORTER_OTLP_HEADERS" in done.stderr
