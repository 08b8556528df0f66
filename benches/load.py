#!/usr/bin/env python3
"""Measures `load`, `mock` and `trace` beside their peers, in one run. Linux only.

Usage: benches/load.py [transports] [token] [others] [timing] [trace] [soak]   (default: all but soak)
Needs release builds of a2alab and of benches/peers, `interop/setup`, curl, h2load, nginx, openssl
and locust, and a hard limit of 20,000 open files. A2ALAB names another binary. Prints Markdown.
"""

import contextlib
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import gateway

ROOT = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("A2ALAB", str(ROOT / "target/release/a2alab"))
PEER = str(ROOT / "benches/peers/target/release/a2alab-bench-peers")
STREAMS, CHUNKS, EVENTS = 10_000, 80, 100_000
# It has the form of a JWT, whose first letter ends many ordinary words.
TOKEN = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJiZW5jaCJ9.Vn4kQ7tBz2HxW9mLc5JfR8yDg3PsE6aTb1Uo0iZx-Nd"
MESSAGE = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "Hello"}]}
REQUEST = {"jsonrpc": "2.0", "id": 1, "method": "SendStreamingMessage", "params": {"message": MESSAGE}}
HEADERS = ["-H", "content-type: application/json", "-H", "a2a-version: 1.0"]


@dataclass(frozen=True)
class Cost:
    cpu: float
    kibibytes: int
    output: str


def measure(*command: str | Path) -> Cost:
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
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
    return [BINARY, "load", url, "-m", "Say {{nonce}}", "-o", "json", *flags.split()]


def h2load(url: str, request: Path, flags: str = f"--h1 -c{STREAMS}") -> Cost:
    headers = [*HEADERS, "-H", f"authorization: Bearer {TOKEN}"]
    cost = measure("h2load", f"-n{STREAMS}", *flags.split(), *headers, "-d", request, url)
    assert f"{STREAMS} succeeded" in cost.output, cost.output
    return cost


def hold(url: str, flags: str = "") -> Cost:
    """Holds every stream at once, with every rule on and a token."""
    cost = measure(*load(url, f"-c {STREAMS} -n {STREAMS} --token {TOKEN} {flags}"))
    result = json.loads(cost.output)
    assert result["streams"]["completed"] == result["streams"]["peak"] == STREAMS, result["errors"]
    return cost


def write_request(folder: Path) -> Path:
    (request := folder / "request.json").write_text(json.dumps(REQUEST))
    return request


def transports(folder: Path) -> None:
    """The chunks are slow enough for two cores. A busy machine would merge them, at less cost."""
    request = write_request(folder)
    with mock(CHUNKS, "300ms") as (url, _), gateway.nginx(folder, url) as tls:
        trusting = f"--cacert {tls.certificate} --endpoint"
        rows = {"HTTP/1.1": (hold(url), h2load(url, request))}
        rows["HTTP/1.1 over TLS"] = hold(url, f"{trusting} {tls.http1}"), h2load(tls.http1, request)
        http2 = hold(url, f"{trusting} {tls.http2}")
        rows["HTTP/2 over TLS"] = http2, h2load(tls.http2, request, f"-c{STREAMS // 100} -m100")
        grpc = hold(url, f"{trusting} {tls.http2} --transport grpc")
        rows["gRPC over TLS, against our HTTP/2"] = grpc, http2
    print("| Transport | CPU of `load` | CPU of the peer | Ratio | Memory a stream | The peer's |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, (ours, peer) in rows.items():
        memory = " | ".join(f"{cost.kibibytes / STREAMS:.1f} KiB" for cost in (ours, peer))
        print(
            f"| {name} | {ours.cpu:.1f} s | {peer.cpu:.1f} s | {ours.cpu / peer.cpu:.2f} | {memory} |"
        )


def token(_: Path) -> None:
    """The agent sends as fast as it can, so that nothing hides the cost of masking."""
    for version in ["1.0", "0.3"]:
        with mock(2000, "0", "--a2a-version", version) as (url, _pid):
            commands = [load(url, f"-c 20 -n 200 {flags}") for flags in ["", f"--token {TOKEN}"]]
            compare_with_token(f"`load`, A2A {version}", commands)
    with mock(EVENTS, "0") as (url, _pid):
        for name in ["trace", "send"]:
            command = [BINARY, name, url, "Hello", "--stream", "-o", "json"]
            compare_with_token(f"`{name}`", [command, [*command, "--token", TOKEN]])


def compare_with_token(name: str, commands: list[list[str]]) -> None:
    rounds = [[measure(*command).cpu for command in commands] for _ in range(21)]
    bare, masking = (statistics.median(costs) for costs in zip(*rounds, strict=True))
    print(f"{name} takes {bare:.3f} s of CPU, and {masking / bare:.2f} times that with a token.")


def others(folder: Path) -> None:
    """Sets `load` beside Locust, and `mock` beside a server that only sends the same bytes."""
    request, body = write_request(folder), folder / "body.sse"
    os.environ["REQUEST_FILE"] = str(request)
    with mock(CHUNKS, "0") as (url, _):
        body.write_text(measure("curl", "-sN", url, *HEADERS, "-d", f"@{request}").output)
    events = STREAMS * body.read_text().count("data:")
    with server(PEER, "serve", body) as (url, pid):
        h2load(url, request)
        bare = cpu_of(pid)
    with mock(CHUNKS) as (url, pid):
        peer = h2load(url, request)
        serving = cpu_of(pid)
        ours = hold(url)
        flags = f"--headless -u {STREAMS} -r {STREAMS} -t 25s --only-summary -L ERROR -H {url}"
        locust = measure("locust", "-f", ROOT / "benches/peers/locustfile.py", *flags.split())
    theirs = json.loads(locust.output.splitlines()[0])
    to_locust = ours.cpu / events / (locust.cpu / theirs["events"])
    print(f"At ten chunks a second, `load` takes {ours.cpu / peer.cpu:.2f} times h2load's CPU.")
    print(f"For each event, `load` takes {to_locust:.2f} times the CPU of Locust.")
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
    parts = {part.__name__: part for part in [transports, token, others, timing, trace, soak]}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or list(parts)[:-1]:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
