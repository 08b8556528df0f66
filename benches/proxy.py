#!/usr/bin/env python3
"""Measures the time that a tap adds to a chunk, beside a direct connection and mitmproxy in one run.

Usage: benches/proxy.py [BINARY [MITMDUMP]]
Prints a Markdown table, and exits 1 if the tap adds 1 ms or more at the median.

An agent in a process of its own writes the time into each chunk, and the client reads the same
clock when the chunk arrives. The tap checks, joins and saves every call, and mitmproxy only
forwards, with streaming on. The rounds take turns, so that all meet the same noise.
"""

import asyncio
import contextlib
import json
import multiprocessing
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path

ROUNDS = 5
LIMIT_MICROSECONDS = 1000


@dataclass(frozen=True)
class Load:
    streams: int
    chunks: int
    chunks_a_second: int
    text_bytes: int


LOADS = [Load(1, 400, 200, 40), Load(1, 200, 100, 16_384), Load(100, 40, 20, 40)]


def event(kind: str, **fields: object) -> bytes:
    ids = {"id" if kind == "task" else "taskId": "t", "contextId": "c"}
    data = f"data: {json.dumps({kind: ids | fields})}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(data), data)


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError):
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        if head.startswith(b"get"):
            writer.write(b"HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n")
            return
        length = int(head.split(b"content-length:")[1].split()[0])
        asked = json.loads(await reader.readexactly(length))["metadata"]
        load, offset = Load(*asked["load"]), asked["offset"]
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n")
        writer.write(b"connection: close\r\ntransfer-encoding: chunked\r\n\r\n")
        writer.write(event("task", status={"state": "TASK_STATE_WORKING"}))
        await asyncio.sleep(offset / load.chunks_a_second)
        for number in range(load.chunks):
            await asyncio.sleep(1 / load.chunks_a_second)
            text = f"@{time.monotonic_ns()}@ ".ljust(load.text_bytes, "x")
            artifact = {"artifactId": "a", "parts": [{"text": text}]}
            flags = {"append": number > 0, "lastChunk": number == load.chunks - 1}
            writer.write(event("artifactUpdate", artifact=artifact, **flags))
        writer.write(event("statusUpdate", status={"state": "TASK_STATE_COMPLETED"}) + b"0\r\n\r\n")
        await writer.drain()


def serve(listener: socket.socket) -> None:
    async def forever() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=1024)).serve_forever()

    asyncio.run(forever())


@contextlib.contextmanager
def agent() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        process = multiprocessing.Process(target=serve, args=(listener,))
        process.start()
        try:
            yield listener.getsockname()[1]
        finally:
            process.kill()


@contextlib.contextmanager
def proxy(binary: str, agent_port: int, calls: int) -> Iterator[int]:
    with tempfile.TemporaryDirectory() as folder:
        command = [binary, "proxy", f"agent=127.0.0.1:{agent_port}", "--port", "0", "--save", folder]
        with (
            subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
            ) as process,
            ThreadPoolExecutor() as pool,
        ):
            try:
                assert process.stdout
                port = int(process.stdout.readline().split()[2].rsplit(":", 1)[1])
                log = pool.submit(process.stdout.read)
                yield port
            finally:
                process.terminate()
        if f"{calls} passed" not in log.result() or len(list(Path(folder).iterdir())) != calls:
            sys.exit(f"the proxy did not pass and save all {calls} calls")


@contextlib.contextmanager
def mitmproxy(mitmdump: str, agent_port: int) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        command = [mitmdump, "--quiet", "--mode", f"reverse:http://127.0.0.1:{agent_port}"]
        command += ["--listen-host", "127.0.0.1", "--listen-port", str(port)]
        command += ["--set", "stream_large_bodies=1", "--set", f"confdir={folder}"]
        with subprocess.Popen(command) as process:
            try:
                while process.poll() is None and not is_listening(port):
                    time.sleep(0.1)
                yield port
            finally:
                process.terminate()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def latencies(port: int, load: Load, stream: int) -> list[float]:
    """In microseconds, from the agent's write to the client's read."""
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "Go"}]}
    metadata = {"load": astuple(load), "offset": stream / load.streams}
    body = json.dumps({"message": message, "metadata": metadata}).encode()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(
        b"POST /message:stream HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\na2a-version: 1.0\r\n"
        b"content-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)
    )
    times, sent = [], 0
    async for line in reader:
        if b"@" in line:
            sent = int(line.split(b"@")[1])
        # The proxy may frame a large chunk in pieces: it has arrived with its last.
        if sent and line.endswith(b"}}\n"):
            times.append((time.monotonic_ns() - sent) / 1000)
            sent = 0
    writer.close()
    if len(times) != load.chunks:
        sys.exit(f"{len(times)} of {load.chunks} chunks arrived")
    return times


async def measure(port: int, load: Load) -> list[float]:
    streams = await asyncio.gather(*(latencies(port, load, it) for it in range(load.streams)))
    return [latency for stream in streams for latency in stream]


def spread(times: list[float]) -> str:
    return f"{statistics.median(times):,.0f} µs, {statistics.quantiles(times, n=100)[98]:,.0f} µs"


def main() -> None:
    binary = sys.argv[1] if len(sys.argv) > 1 else "target/release/a2alab"
    mitmdump = sys.argv[2] if len(sys.argv) > 2 else None
    print("| Streams | Text in a chunk | Chunks | Direct: median, p99 | Tapped: median, p99 ", end="")
    print("| A tap adds | mitmproxy adds |\n" + "| ---: " * 7 + "|")
    added = []
    for load in LOADS:
        with contextlib.ExitStack() as stack:
            agent_port = stack.enter_context(agent())
            ports = [agent_port, stack.enter_context(proxy(binary, agent_port, ROUNDS * load.streams))]
            if mitmdump:
                ports.append(stack.enter_context(mitmproxy(mitmdump, agent_port)))
            times: dict[int, list[float]] = {port: [] for port in ports}
            for port in ports * ROUNDS:
                times[port] += asyncio.run(measure(port, load))
        direct, tapped, *peer = times.values()
        added.append(statistics.median(tapped) - statistics.median(direct))
        by_peer = [f"{statistics.median(it) - statistics.median(direct):,.0f} µs" for it in peer]
        size = f"| {load.streams} | {load.text_bytes:,} B | {len(tapped):,} "
        print(
            f"{size}| {spread(direct)} | {spread(tapped)} | {added[-1]:,.0f} µs | {''.join(by_peer)} |"
        )
    sys.exit(max(added) >= LIMIT_MICROSECONDS)


if __name__ == "__main__":
    main()
