#!/usr/bin/env python3
"""Measures the replay of a recording beside aimock, in one run, and times a full chaos run.

Usage: benches/replay.py [replay] [chaos]    (default: both). Linux only.
`replay` needs h2load, and the `llmock` program of npm's @copilotkit/aimock on the path. `chaos` needs
the environments that `.ci/extras/frameworks` makes. A2ALAB names another binary. Prints Markdown.
"""

import contextlib
import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from load import BINARY, ROOT, cpu_of, measure, server

SIZES = [10, 10_000]
ROUNDS = 5
REQUESTS = 20_000
ROUTE = "/v1/chat/completions"
ANSWER = "The ferry leaves pier four at noon, so come early and bring your ticket. " * 8
# aimock cuts every reply into pieces of this many characters.
CHUNK_LENGTH = 20


def question(number: int) -> str:
    return f"When does ferry {number} leave?"


def request(number: int) -> str:
    messages = [
        {"role": "system", "content": "Help travellers with the ferry. " * 20},
        {"role": "user", "content": question(number)},
    ]
    return json.dumps({"model": "small", "stream": True, "messages": messages})


def ask(port: int, number: int) -> None:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", ROUTE, request(number), {"content-type": "application/json"})
        response = connection.getresponse()
        assert response.status == 200 and b"[DONE]" in response.read(), response.status


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def record(folder: Path, size: int) -> Path:
    chunks = [ANSWER[at : at + CHUNK_LENGTH] for at in range(0, len(ANSWER), CHUNK_LENGTH)]
    script, recording, port = folder / "model.json", folder / f"recording-{size}", free_port()
    script.write_text(json.dumps({"replies": [{"chunks": chunks, "times": "always"}]}))
    with server(BINARY, "mock-llm", script, "--port", "0") as (url, _):
        command: list[str | Path] = [BINARY, "proxy", f"model={url}", "--save", recording]
        with started([*command, "--port", str(port)], port, 0) as (proxy, _):
            for number in range(1, size):
                ask(port, number)
            proxy.send_signal(signal.SIGINT)
            proxy.wait()
    assert len(list(recording.iterdir())) == size
    return recording


def write_fixtures(folder: Path, size: int) -> Path:
    matches = [{"userMessage": question(number)} for number in range(size)]
    fixtures = [{"match": match, "response": {"content": ANSWER}} for match in matches]
    path = folder / f"fixtures-{size}.json"
    path.write_text(json.dumps({"fixtures": fixtures}))
    return path


@contextlib.contextmanager
def started(
    command: list[str | Path], port: int, number: int
) -> Iterator[tuple[subprocess.Popen[bytes], float]]:
    """Yields a server, and the seconds from its launch to the end of its first reply."""
    launched = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            while True:
                try:
                    ask(port, number)
                    break
                except ConnectionRefusedError:
                    assert process.poll() is None, command
                    time.sleep(0.001)
            yield process, time.perf_counter() - launched
        finally:
            process.kill()


def one_round(command: list[str | Path], number: int, body: Path) -> tuple[float, float, float]:
    """Returns the seconds to start, the requests a second, and the CPU seconds of a request."""
    port = free_port()
    with started([*command, "--port", str(port)], port, number) as (process, start_up):
        before = cpu_of(process.pid)
        flags = ["--h1", f"-n{REQUESTS}", "-c16", "-H", "content-type: application/json"]
        output = measure("h2load", *flags, "-d", body, f"http://127.0.0.1:{port}{ROUTE}").output
        cpu = cpu_of(process.pid) - before
    rate = re.search(r"([\d.]+) req/s", output)
    assert rate and f"{REQUESTS} 2xx" in output, output
    return start_up, float(rate[1]), cpu / REQUESTS


def replay(folder: Path) -> None:
    print("| Calls | Server | Start-up | Requests a second | CPU a request |")
    print("| ---: | --- | ---: | ---: | ---: |")
    for size in SIZES:
        number, body = size // 2, folder / "request.json"
        body.write_text(request(number))
        servers: dict[str, list[str | Path]] = {
            "`mock-llm`": [BINARY, "mock-llm", record(folder, size)],
            "aimock": ["llmock", "--fixtures", write_fixtures(folder, size)],
        }
        rounds = [[one_round(it, number, body) for it in servers.values()] for _ in range(ROUNDS)]
        for name, results in zip(servers, zip(*rounds, strict=True), strict=True):
            start_ups, rates, cpus = zip(*results, strict=True)
            cells = f"{min(start_ups) * 1e3:,.0f} ms | {max(rates):,.0f} | {min(cpus) * 1e6:,.0f} µs"
            print(f"| {size:,} | {name} | {cells} |", flush=True)


def chaos(_folder: Path) -> None:
    print("| Agent | Trials | Hung | Time |\n| --- | ---: | ---: | ---: |")
    for framework in ["strands", "adk", "langchain"]:
        suite, launched = ROOT / "interop/frameworks/chaos.suite.yaml", time.perf_counter()
        output = measure(BINARY, "chaos", suite, "--filter", framework, "-o", "json").output
        seconds = time.perf_counter() - launched
        outcomes = [trial["outcome"] for trial in json.loads(output)["trials"]]
        print(f"| {framework} | {len(outcomes)} | {outcomes.count('hung')} | {seconds:.0f} s |")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["replay", "chaos"]:
        with tempfile.TemporaryDirectory() as temporary:
            {"replay": replay, "chaos": chaos}[name](Path(temporary))
        print()
