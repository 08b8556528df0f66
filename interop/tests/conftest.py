"""Starts the reference agents and the a2alab binary. `interop/setup` installs what they need."""

import contextlib
import json
import os
import queue
import shutil
import socket
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

INTEROP = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("A2ALAB", str(INTEROP.parent / "target/debug/a2alab"))
PYTHON_V1 = str(INTEROP / ".venvs/v1/bin/python")
PYTHON_V03 = str(INTEROP / ".venvs/v03/bin/python")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "A2ALAB_TOKEN"}
# The most seconds that a test waits for any one thing. Only a broken test waits this long.
DEADLINE = 120
PATIENCE_MS = 60_000
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
OWN_PORTS = iter(range(30_000 + WORKER, 32_768, WORKERS))
MODEL_KEY = "made-up-key-123"
AGENTS = {
    "python-1": [PYTHON_V1, "python/agent_v1.py"],
    "python-0.3": [PYTHON_V03, "python/agent_v03.py"],
    "js-1": ["node", "js/agent.mjs"],
}
# The agent, its flags, and the version to speak.
SETUPS = [
    ("python-1", [], "1.0"),
    ("python-0.3", [], "0.3"),
    ("js-1", [], "1.0"),
    ("python-1", ["--compat"], "0.3"),
    ("js-1", ["--compat"], "0.3"),
]
DRIVERS = {
    "python-0.3": [PYTHON_V03, "drive/drive_v03.py"],
    "python-1": [PYTHON_V1, "drive/drive_v1.py"],
    "javascript": ["node", "js/drive.mjs"],
}
PLANNER = str(INTEROP.parent / "testdata/frozen/host-config-v1.yaml")
PLANNED = "Let me check.\n\nI learned this: 4 °C in Oslo\nThe call failed: no rooms are left"


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, cwd=INTEROP, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def listening_url(process):
    """Returns the address that a server prints on its first line."""
    lines = queue.SimpleQueue()
    threading.Thread(target=lambda: lines.put(process.stdout.readline()), daemon=True).start()
    try:
        first_line = lines.get(timeout=DEADLINE)
    except queue.Empty:
        pytest.fail(f"timed out waiting for the first line of {process.args}")
    assert first_line.startswith("listening on "), f"{process.args} did not start: {first_line!r}"
    return first_line.removeprefix("listening on ").strip()


def free_port():
    """The system never hands these out, so nothing takes one before its agent has started."""
    for port in OWN_PORTS:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    pytest.fail("no port is free")


@contextlib.contextmanager
def reference_agent(name, *flags):
    port = free_port()
    with running([*AGENTS[name], "--port", str(port), *flags]) as process:
        deadline = time.monotonic() + DEADLINE
        while True:
            assert process.poll() is None and time.monotonic() < deadline, f"{name} did not start"
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), DEADLINE):
                break
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def mock(*flags, command="mock"):
    with running(
        [BINARY, command, "--port", "0", *flags], stdout=subprocess.PIPE, text=True
    ) as process:
        yield listening_url(process)


@pytest.fixture
def mock_model(tmp_path):
    """A function that starts `mock-llm` with some replies, and returns its address."""
    with contextlib.ExitStack() as stack:

        def start(*replies):
            script = tmp_path / "model.yaml"
            script.write_text(json.dumps({"replies": replies}))
            return stack.enter_context(mock(script, "--api-key", MODEL_KEY, command="mock-llm"))

        yield start


def command(*args, **options):
    return subprocess.run(
        [BINARY, *args], capture_output=True, env=ENVIRONMENT, timeout=DEADLINE, text=True, **options
    )


def a2alab(*args):
    """Returns the exit code and the JSON document."""
    done = command(*args, "-o", "json")
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


@dataclass
class Proxy:
    url: str
    captures: Path

    def runs(self, count=1):
        """Waits for at least `count` calls, and for each one to be saved whole. Then checks them."""
        deadline = time.monotonic() + DEADLINE
        while time.monotonic() < deadline:
            saved = [path.read_text() for path in self.captures.glob("*.jsonl")]
            if len(saved) >= count and all('"kind":"end"' in capture for capture in saved):
                return a2alab("check", self.captures)[1]["runs"]
            time.sleep(0.02)
        raise AssertionError("the proxy saved no finished capture")


@contextlib.contextmanager
def proxied(url, folder):
    with mock(url, "--save", folder / "captures", command="proxy") as proxy:
        yield Proxy(proxy, folder / "captures")


def rules(run):
    return [finding["rule"] for finding in run["findings"]]


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        expect.set_options(timeout=PATIENCE_MS)
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def start():
    """Starts a server of ours for the length of the test, and gives its URL."""
    with contextlib.ExitStack() as servers:
        yield lambda name, *flags: servers.enter_context(mock(*flags, command=name))


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if it throws, breaks its policy, or calls another origin."""
    with contextlib.ExitStack() as contexts:
        faults = []

        def open_page(url, **options):
            page = contexts.enter_context(browser.new_context(**options)).new_page()
            page.set_default_timeout(PATIENCE_MS)
            origin = url.partition("#")[0]
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
            page.on("request", lambda sent: origin in sent.url or faults.append(sent.url))
            page.goto(url)
            return page

        yield open_page
        assert faults == []


@pytest.fixture
def captures(start, tmp_path):
    """A healthy run, and one with a doubled answer."""
    for name, flags in (("good.jsonl", []), ("bad.jsonl", ["--fault", "duplicate-answer"])):
        command("trace", start("mock", *flags), "Hello", "--save", tmp_path / name)
    return tmp_path / "good.jsonl", tmp_path / "bad.jsonl"
