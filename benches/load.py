#!/usr/bin/env python3
"""Measures `load`, `mock`, `trace` and `check` beside their peers, in one run. Linux only.

Usage: benches/load.py [hold] [timing] [trace] [check] [soak]    (default: all but soak)
Needs release builds of a2alab and of benches/peers, `interop/setup`, curl, h2load and locust, and
a hard limit of over 10,000 open files. A2ALAB names another binary. Prints Markdown.
"""

import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from check import EVENTS, write_stream

ROOT = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("A2ALAB", str(ROOT / "target/release/a2alab"))
PEER = str(ROOT / "benches/peers/target/release/a2alab-bench-peers")
STREAMS, CHUNKS = 10_000, 150
MESSAGE = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "Hello"}]}
REQUEST = {"jsonrpc": "2.0", "id": 1, "method": "SendStreamingMessage", "params": {"message": MESSAGE}}
HEADERS = ["-H", "content-type: application/json", "-H", "a2a-version: 1.0"]


@dataclass(frozen=True)
class Cost:
    cpu: float
    kibibytes: int
    output: str


def measure(*command: str | Path) -> Cost:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, output)


@contextlib.contextmanager
def server(*command: str | Path) -> Iterator[tuple[str, int]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield process.stdout.readline().split()[-1], process.pid
        finally:
            process.kill()


def mock(chunks: int, delay: str = "100ms", *flags: str) -> AbstractContextManager[tuple[str, int]]:
    return server(BINARY, "mock", "--port", "0", "--chunks", str(chunks), "--delay", delay, *flags)


def cpu_of(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def load(url: str, flags: str) -> list[str]:
    usual = "--threads 1 --no-progress -o json"
    return [BINARY, "load", url, "-m", "Say {{nonce}}", *usual.split(), *flags.split()]


def hold(folder: Path) -> None:
    request, body = folder / "request.json", folder / "body.sse"
    request.write_text(json.dumps(REQUEST))
    os.environ["REQUEST_FILE"] = str(request)
    with mock(CHUNKS, "0") as (url, _):
        body.write_text(measure("curl", "-sN", url, *HEADERS, "-d", f"@{request}").output)
    events = STREAMS * body.read_text().count("data:")

    def h2load(url: str) -> Cost:
        cost = measure("h2load", "--h1", f"-n{STREAMS}", f"-c{STREAMS}", *HEADERS, "-d", request, url)
        assert f"{STREAMS} succeeded" in cost.output, cost.output
        return cost

    with server(PEER, "serve", body) as (url, pid):
        h2load(url)
        bare = cpu_of(pid)
    with mock(CHUNKS) as (url, pid):
        peer, serving = h2load(url), cpu_of(pid)
        ours = measure(*load(url, f"-c {STREAMS} -n {STREAMS}"))
        flags = f"--headless -u {STREAMS} -r {STREAMS} -t 25s --only-summary -L ERROR -H {url}"
        locust = measure("locust", "-f", ROOT / "benches/peers/locustfile.py", *flags.split())
    result, theirs = json.loads(ours.output), json.loads(locust.output.splitlines()[0])
    assert (result["events"], result["streams"]["completed"]) == (events, STREAMS), result["errors"]
    rows = [
        ("`load`", ours, events, result["streams"]["peak"]),
        ("`h2load`", peer, events, STREAMS),
        ("Locust", locust, theirs["events"], theirs["peak"]),
    ]
    print("| Client | Held at once | CPU an event | Memory a stream |\n| --- | ---: | ---: | ---: |")
    for name, cost, count, held in rows:
        micros = cost.cpu / count * 1e6
        print(f"| {name} | {held} | {micros:.1f} µs | {cost.kibibytes / held:.1f} KiB |")
    to_h2load, to_locust = ours.cpu / peer.cpu, ours.cpu / events / (locust.cpu / theirs["events"])
    print(f"\n`load` costs {to_h2load:.2f} times `h2load`, and {to_locust:.2f} times Locust.")
    # A busy machine merges events into fewer reads and writes, which makes each look cheaper.
    print(f"The median gap was {result['gap_ms']['p50']:.0f} ms, where 100 is planned.")
    print(f"`mock` takes {serving / events * 1e6:.1f} µs, {serving / bare:.2f} times the peer.")


def timing(_: Path) -> None:
    """2,000 streams are open at a time. The errors include the mock's own lateness."""
    with mock(50) as (url, _pid):
        result = json.loads(measure(*load(url, "--rate 400 --duration 15s")).output)
    for name, known in [("first_content_ms", 100), ("gap_ms", 100), ("total_ms", 5000)]:
        errors = ", ".join(f"{it} {result[name][it] - known:+.2f} ms" for it in ["p50", "p95", "p99"])
        print(f"With {result['streams']['peak']} streams, {name} is off by: {errors}.")


def trace(_: Path) -> None:
    python, client = ROOT / "interop/.venvs/v03/bin/python", ROOT / "benches/peers/client_v03.py"
    with mock(EVENTS, "0", "--a2a-version", "0.3") as (url, _pid):
        rounds = [measure(BINARY, "trace", url, "Hello", "-o", "json") for _ in range(5)]
        theirs = measure(python, client, url)
    ours = min(rounds, key=lambda cost: cost.cpu)
    assert json.loads(ours.output)["runs"][0]["events"] == int(theirs.output) > EVENTS
    print(f"`trace` takes {ours.cpu:.3f} s of CPU, and the Python client {theirs.cpu:.2f} s.")
    print(f"That is 1/{theirs.cpu / ours.cpu:.0f}.")


def check(folder: Path) -> None:
    write_stream(path := folder / "stream.sse", EVENTS)
    rounds = [
        (measure(BINARY, "check", path, "-o", "json").cpu, measure(PEER, "parse", path).cpu)
        for _ in range(9)
    ]
    ours, bare = (min(costs) for costs in zip(*rounds, strict=True))
    print(f"`check` takes {ours:.3f} s of CPU, {ours / bare:.2f} times a bare parse's {bare:.3f} s.")


def soak(_: Path) -> None:
    with mock(50) as (url, _pid), tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(load(url, "-c 500 --duration 10m"), stdout=output) as process:
            for minute in range(1, 11):
                time.sleep(59.9)
                pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
                print(f"Minute {minute}: {pages * resource.getpagesize() / 2**20:.1f} MiB", flush=True)
        output.seek(0)
        print(json.load(output)["streams"])


def main() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    parts = {part.__name__: part for part in [hold, timing, trace, check, soak]}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or list(parts)[:-1]:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
