#!/usr/bin/env python3
"""Times `a2alab check` with every rule on, beside a bare `json.loads` loop in the same run.

Usage: benches/check.py [streams] [folder]    (default: both)
Needs release builds of a2alab and of benches/peers, Linux with GNU time, and 500 MB of temporary
space. A2ALAB names another binary. Prints Markdown.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from load import BINARY, load, mock, server
from load import PEER as TYPED_PARSER

EVENTS = 100_000
ROUNDS = 7
TASK = {
    "taskId": "5f0c1b9e-6d1a-4c3e-9a57-0b8f2e7d4c11",
    "contextId": "c2a7e4d0-3b6f-48d9-8e15-7a9c0f1d2b33",
}
SENTENCE = "the a of ferry leaves north pier at dawn, and returns. It carries café trucks.\n"

# Parses each event and does nothing with it.
PYTHON_LOOP = """
import json, sys
for line in open(sys.argv[1], encoding="utf-8"):
    if line.startswith("data: {"):
        json.loads(line[5:])
"""


Event = dict[str, object]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    mebibytes: float


def texts(count: int, words_each: int) -> Iterator[str]:
    words, vocabulary = random.Random(1), SENTENCE.split(" ")
    for _ in range(count):
        yield "".join(" " + words.choice(vocabulary) for _ in range(words_each))


def results(count: int, words_each: int, has_metadata: bool) -> Iterator[Event]:
    """A healthy A2A 0.3 stream: a Task, the chunks, and the final status."""
    status = {"state": "submitted"}
    yield {"kind": "task", "id": TASK["taskId"], "contextId": TASK["contextId"], "status": status}
    for index, text in enumerate(texts(count - 2, words_each)):
        flags: Event = {"append": index > 0, "lastChunk": index == count - 3}
        if has_metadata:
            spans = [{"name": f"step-{step}", "ms": index + step, "ok": True} for step in range(12)]
            flags["metadata"] = {"app": "ferries", "usage": {"output": index}, "spans": spans}
        parts = [{"kind": "text", "text": text}]
        artifact = {"artifactId": "a-7d41c9e2", "name": "answer", "parts": parts}
        yield {"kind": "artifact-update", **TASK, "artifact": artifact, **flags}
    yield {"kind": "status-update", **TASK, "status": {"state": "completed"}, "final": True}


def agent_events(count: int, words_each: int = 1, has_metadata: bool = False) -> Iterator[Event]:
    for result in results(count, words_each, has_metadata):
        yield {"jsonrpc": "2.0", "id": 1, "result": result}


def model_events(count: int) -> Iterator[Event]:
    """A healthy stream of OpenAI's Chat Completions."""
    head = {"id": "chatcmpl-7d41c9e2", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    for text in texts(count - 1, 1):
        yield {**head, "choices": [{"index": 0, "delta": {"content": text}, "finish_reason": None}]}
    yield {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}


def write_stream(path: Path, events: Iterable[Event]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for event in events:
            file.write(f"data: {json.dumps(event, separators=(',', ':'), ensure_ascii=False)}\n\n")


def measure(*command: str | Path) -> Cost:
    """GNU time gives the memory, since a child of Python would start from Python's."""
    started = time.perf_counter()
    timed: list[str | Path] = ["time", "-f", "%U %S %M", *command]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    user, system, kibibytes = map(float, done.stderr.splitlines()[-1].split())
    return Cost(time.perf_counter() - started, user + system, kibibytes / 1024)


def best_of_rounds(*commands: list[str | Path]) -> list[Cost]:
    """Taking turns spreads the machine's noise over all, and the best round has least of it."""
    rounds = [[measure(*command) for command in commands] for _ in range(ROUNDS)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds, strict=True)]


def streams(folder: Path) -> None:
    kinds = {
        "One word a chunk": (EVENTS, agent_events(EVENTS)),
        "Ten times as many": (10 * EVENTS, agent_events(10 * EVENTS)),
        "Chunks of 100 words": (EVENTS // 5, agent_events(EVENTS // 5, words_each=100)),
        "Heavy metadata": (EVENTS, agent_events(EVENTS, has_metadata=True)),
        "A model's stream": (EVENTS, model_events(EVENTS)),
    }
    path = folder / "stream.sse"
    check: list[str | Path] = [BINARY, "check", path, "-o", "json"]
    print("| Stream | Events | `check` | Speed against Python | Time against Rust | Memory |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, (count, events) in kinds.items():
        write_stream(path, events)
        report = json.loads(subprocess.run(check, capture_output=True, check=True).stdout)
        assert report["runs"][0]["events"] == count
        peers: list[list[str | Path]] = [[sys.executable, "-c", PYTHON_LOOP, path]]
        if report["runs"][0]["task_id"]:
            peers.append([TYPED_PARSER, "parse", path])
        ours, python, *typed = best_of_rounds(check, *peers)
        to_typed = f"{ours.seconds / typed[0].seconds:.1f}" if typed else ""
        times = f"{ours.seconds:.3f} s | {python.seconds / ours.seconds:.1f} | {to_typed}"
        print(f"| {name} | {count:,} | {times} | {ours.mebibytes:.0f} MiB |", flush=True)


def folder(parent: Path) -> None:
    captures, count = parent / "captures", 10_000
    with (
        mock(80, "0") as (agent, _),
        server(BINARY, "proxy", agent, "--port", "0", "--save", captures) as (url, _),
    ):
        subprocess.run(load(url, f"-n {count}"), capture_output=True, check=True)
        # The proxy saves a call a moment after it has forwarded it.
        while len(list(captures.iterdir())) < count:
            time.sleep(0.1)
        time.sleep(2)
    (cost,) = best_of_rounds([BINARY, "check", captures, "-o", "json"])
    cores = f"{cost.cpu / cost.seconds:.2f} of {os.cpu_count()} cores"
    print(f"{count:,} captures take {cost.seconds:.2f} s and {cost.mebibytes:.0f} MiB, on {cores}.")


def main() -> None:
    parts = {part.__name__: part for part in [streams, folder]}
    with tempfile.TemporaryDirectory() as temporary:
        for name in sys.argv[1:] or parts:
            parts[name](Path(temporary))


if __name__ == "__main__":
    main()
