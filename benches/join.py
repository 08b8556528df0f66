#!/usr/bin/env python3
"""Measures how joining grows: the time of `check` with the calls, and a proxy's memory with its age.

Usage: benches/join.py [BINARY]
Prints two Markdown tables.

Two agents of `serve` and one scripted model stand behind the taps of one proxy, and `load` sends 30
requests at once. Each request makes five calls. `check` then joins the saved calls.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from socket import create_server
from typing import Any

CALLS_A_REQUEST = 5
REQUESTS_A_ROUND = 2000
ROUNDS = 10
SCRIPT = {
    # With no wait at all, the services would take every core, and the recording would fall behind.
    "pace": {"first_token": "80ms"},
    "replies": [
        {"when": {"tool_result": True}, "text": "The other agent says: {{tool_result}}"},
        {
            "when": {"offers_tool": "a2a__sub__chat"},
            "tool_calls": [{"name": "a2a__sub__chat", "arguments": {"prompt": "{{user_text}}"}}],
        },
        {"times": "always", "text": "This is the answer to {{user_text}}."},
    ],
}


def free_port() -> str:
    with create_server(("127.0.0.1", 0)) as unused:
        return str(unused.getsockname()[1])


@contextlib.contextmanager
def server(log: Path, *command: str, lines: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Runs a server, and yields its process id and the URLs that it prints."""
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            urls: list[str] = []
            while len(urls) < lines:
                if process.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.05)
                printed = log.read_text().splitlines()
                urls = [line.split()[2] for line in printed if line.startswith("listening on")]
            yield process.pid, urls
        finally:
            process.terminate()


def resident_mib(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def record(binary: str, folder: Path) -> None:
    """Fills `folder/calls`, and prints the proxy's memory as it goes."""
    (folder / "model.json").write_text(json.dumps(SCRIPT))
    front, sub = free_port(), free_port()
    with contextlib.ExitStack() as stack:

        def start(name: str, *words: str, lines: int = 1) -> tuple[int, list[str]]:
            return stack.enter_context(server(folder / f"{name}.log", binary, *words, lines=lines))

        _, [model] = start("model", "mock-llm", str(folder / "model.json"), "--port", "0")
        taps = [f"front={front}", f"sub={sub}", f"model={model}/v1"]
        saving = ["--save", str(folder / "calls")]
        proxy, [front_tap, sub_tap, model_tap] = start(
            "proxy", "proxy", *taps, "--port", "0", *saving, lines=3
        )
        agent = ["serve", "--db", ":memory:", "--keep-tasks", "100", "--model-url", model_tap]
        start("sub", *agent, "--port", sub)
        start("front", *agent, "--port", front, "--peer", f"sub={sub_tap}")

        print("| Calls so far | The proxy's memory |\n| ---: | ---: |")
        load = [binary, "load", front_tap, "-m", "Question {{nonce}}", "-c", "30"]
        for number in range(1, ROUNDS + 1):
            subprocess.run([*load, "-n", str(REQUESTS_A_ROUND)], check=True, capture_output=True)
            calls = number * REQUESTS_A_ROUND * CALLS_A_REQUEST
            print(f"| {calls:,} | {resident_mib(proxy):.0f} MiB |", flush=True)


def check(binary: str, captures: list[Path], folder: Path) -> None:
    """Prints the time and the memory that `check` takes on `captures`, and how well it links them."""
    folder.mkdir()
    for capture in captures:
        os.link(capture, folder / capture.name)
    report = folder.with_suffix(".json")
    with report.open("w") as output:
        process = subprocess.Popen([binary, "check", str(folder), "-o", "json"], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit("check found a fault in the healthy calls")
    runs = json.loads(report.read_text())["runs"]
    inner = [run for run in runs if run["service"] != "front"]
    linked = [run for run in inner if run["parent"] is not None]

    def is_wrong(run: dict[str, Any], parent: dict[str, Any]) -> bool:
        caller = "sub" if run["request"] and not run["request"]["tools"] else "front"
        return (parent["service"], parent["message"]) != (caller, run["message"])

    wrong = sum(is_wrong(run, runs[run["parent"]]) for run in linked)
    cost = f"{usage.ru_utime + usage.ru_stime:.2f} s | {usage.ru_maxrss / 1024:.0f} MiB"
    print(f"| {len(runs):,} | {cost} | {len(linked) / len(inner):.1%} | {wrong} |", flush=True)


def main() -> None:
    binary = sys.argv[1] if len(sys.argv) > 1 else "target/release/a2alab"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        record(binary, folder)
        captures = sorted((folder / "calls").iterdir())
        print(
            "\n| Calls | CPU time of `check` | Peak memory | Linked | Wrong |\n" + "| ---: " * 5 + "|"
        )
        for count in [len(captures) // 10, len(captures)]:
            check(binary, captures[:count], folder / f"first-{count}")


if __name__ == "__main__":
    main()
