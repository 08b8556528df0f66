#!/usr/bin/env python3
"""Measures `a2alab serve` on its scripted model: many conversations at once, and the cost of a chunk.

Usage: benches/serve.py [BINARY]
Prints Markdown tables. Every answer is compared with what it should be. Needs Linux.
"""

import asyncio
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

CONVERSATIONS, TURNS, WORDS, WORDS_A_SECOND = 500, 3, 50, 10
LENGTHS = [1_000, 10_000, 100_000, 1_000_000]
CHUNKS_FOR_EACH_LENGTH = 1_000_000


@dataclass(frozen=True)
class Host:
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mebibytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


@dataclass(frozen=True)
class Turn:
    """Times on one clock."""

    sent: float
    first_chunk: float
    completed: float


@contextlib.contextmanager
def serving(binary: str, pace: dict[str, int]) -> Iterator[Host]:
    """A host whose model repeats the prompt, a word to a chunk, with a database on disk."""
    script = {"pace": pace, "replies": [{"text": "{{user_text}}", "times": "always"}]}
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "host.yaml")
        config.write_text(json.dumps({"db": "host.db", "model": {"script": script}}))
        command = [binary, "serve", str(config), "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                yield Host(process.pid, int(process.stdout.readline().rsplit(":", 1)[1]))
            finally:
                process.terminate()


async def ask(host: Host, context: str, words: list[str]) -> Turn:
    prompt = " ".join(words)
    message = {"messageId": str(uuid.uuid4()), "contextId": context, "role": "ROLE_USER"}
    body = json.dumps({"message": message | {"parts": [{"text": prompt}]}}).encode()
    sent, first_chunk, state, chunks = time.perf_counter(), 0.0, "", []
    reader, writer = await asyncio.open_connection("127.0.0.1", host.port, limit=2**26)
    # HTTP/1.0 gets the events with no chunked framing around them.
    writer.write(b"POST /rest/message:stream HTTP/1.0\r\ncontent-length: %d\r\n\r\n" % len(body) + body)
    async for line in reader:
        event = json.loads(line[5:]) if line.startswith(b"data:") else {}
        if update := event.get("artifactUpdate"):
            first_chunk = first_chunk or time.perf_counter()
            chunks.append(update["artifact"]["parts"][0]["text"])
        elif update := event.get("statusUpdate"):
            state = update["status"]["state"]
    writer.close()
    if (state, "".join(chunks), len(chunks)) != ("TASK_STATE_COMPLETED", prompt, len(words) + 1):
        sys.exit(f"a task ended as {state} with {len(chunks)} chunks, or with the wrong answer")
    return Turn(sent, first_chunk, time.perf_counter())


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.2f} s, {statistics.quantiles(seconds, n=100)[98]:.2f} s"


async def many_conversations(binary: str) -> None:
    async def converse(host: Host, number: int) -> list[Turn]:
        return [await ask(host, f"c{number}", [f"c{number}t{turn}"] * WORDS) for turn in range(TURNS)]

    with serving(binary, {"tokens_per_second": WORDS_A_SECOND}) as host:
        conversations = await asyncio.gather(*(converse(host, n) for n in range(CONVERSATIONS)))
        cpu, memory = host.cpu_seconds(), host.peak_mebibytes()
    turns = [turn for conversation in conversations for turn in conversation]
    at_once = max(
        sum(it.first_chunk <= turn.first_chunk < it.completed for it in turns) for turn in turns
    )
    print("| Measure | Value |\n| --- | ---: |")
    print(f"| Tasks completed with the right answer | {len(turns):,} |")
    print(f"| Streaming at once | {at_once} |")
    print(f"| First chunk: median, p99 | {spread([turn.first_chunk - turn.sent for turn in turns])} |")
    print(f"| Whole answer: median, p99 | {spread([turn.completed - turn.sent for turn in turns])} |")
    print(f"| The host's CPU time and peak memory | {cpu:.1f} s, {memory:.0f} MiB |")


async def cost_of_a_chunk(binary: str) -> None:
    print("\n| Chunks in an answer | The host's CPU time for a chunk |\n| ---: | ---: |")
    for length in LENGTHS:
        with serving(binary, {}) as host:
            for number in range(CHUNKS_FOR_EACH_LENGTH // length):
                await ask(host, f"c{number}", ["word"] * length)
            print(f"| {length:,} | {host.cpu_seconds() / CHUNKS_FOR_EACH_LENGTH * 1e6:.1f} µs |")


def main() -> None:
    binary = sys.argv[1] if len(sys.argv) > 1 else "target/release/a2alab"
    asyncio.run(many_conversations(binary))
    asyncio.run(cost_of_a_chunk(binary))


if __name__ == "__main__":
    main()
