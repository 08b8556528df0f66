#!/usr/bin/env python3
"""Times `a2alab check` with every rule on, beside a bare `json.loads` loop in the same run.

Usage: benches/check.py [BINARY]
Prints a Markdown table. Peak memory is an upper bound: a child starts from its parent's.
Needs Linux or macOS, and 350 MB of temporary space.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

EVENTS = 100_000
ROUNDS = 7
TASK = {
    "taskId": "5f0c1b9e-6d1a-4c3e-9a57-0b8f2e7d4c11",
    "contextId": "c2a7e4d0-3b6f-48d9-8e15-7a9c0f1d2b33",
}
SENTENCE = "the a of ferry leaves north pier at dawn, and returns. It carries café trucks.\n"

# Parses each event and does nothing with it.
PEER = """
import json, sys
for line in open(sys.argv[1], encoding="utf-8"):
    if line.startswith("data:"):
        json.loads(line[5:])
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float


def results(count: int) -> Iterator[dict[str, object]]:
    """A healthy A2A 0.3 stream: a Task, one word a chunk, and the final status."""
    words, vocabulary = random.Random(1), SENTENCE.split(" ")
    status = {"state": "submitted"}
    yield {"kind": "task", "id": TASK["taskId"], "contextId": TASK["contextId"], "status": status}
    for index in range(count - 2):
        parts = [{"kind": "text", "text": " " + words.choice(vocabulary)}]
        flags = {"append": index > 0, "lastChunk": index == count - 3}
        artifact = {"artifactId": "a-7d41c9e2", "name": "answer", "parts": parts}
        yield {"kind": "artifact-update", **TASK, "artifact": artifact, **flags}
    yield {"kind": "status-update", **TASK, "status": {"state": "completed"}, "final": True}


def write_stream(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        for result in results(count):
            envelope = {"jsonrpc": "2.0", "id": 1, "result": result}
            file.write(f"data: {json.dumps(envelope, separators=(',', ':'), ensure_ascii=False)}\n\n")


def measure(command: list[str]) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{command[0]} failed")
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def main() -> None:
    binary = sys.argv[1] if len(sys.argv) > 1 else "target/release/a2alab"
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.sse"), Path(folder, "large.sse")
        write_stream(small, EVENTS)
        write_stream(large, 10 * EVENTS)
        commands = {
            f"`json.loads` loop, {EVENTS:,} events": [sys.executable, "-c", PEER, str(small)],
            f"`check`, {EVENTS:,} events": [binary, "check", str(small), "-o", "json"],
            f"`check`, {10 * EVENTS:,} events": [binary, "check", str(large), "-o", "json"],
        }
        # Taking turns spreads the machine's noise over all three, and the best round has least of it.
        rounds = [[measure(command) for command in commands.values()] for _ in range(ROUNDS)]
        best = [min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds, strict=True)]
        report = subprocess.run(
            [binary, "check", small, "-o", "json"], capture_output=True, check=False
        )
        if (read := json.loads(report.stdout)["runs"][0]["events"]) != EVENTS:
            sys.exit(f"check read {read} events, not {EVENTS}")
        megabytes = small.stat().st_size / 1e6

    print("| Work | Time | Peak memory |\n| --- | ---: | ---: |")
    for name, cost in zip(commands, best, strict=True):
        print(f"| {name} | {cost.seconds:.3f} s | {cost.mebibytes:.1f} MiB |")
    peer, ours, tenfold = (cost.seconds for cost in best)
    print(f"\nOn {megabytes:.0f} MB, `check` is {peer / ours:.1f} times as fast as the loop.")
    print(f"Ten times the events take {tenfold / ours:.1f} times as long.")


if __name__ == "__main__":
    main()
