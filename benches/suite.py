#!/usr/bin/env python3
"""Times a suite of 100 mock cases, beside 100 runs of `a2alab trace` on the same script.

Usage: benches/suite.py [BINARY]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASES = 100
ROUNDS = 5
SCRIPT = {"replies": [{"steps": [{"say": "You asked about {{message}}. " + "It is sunny. " * 15}]}]}


def best_seconds(commands: list[list[str]]) -> float:
    rounds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        for command in commands:
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        rounds.append(time.perf_counter() - started)
    return min(rounds)


def main() -> None:
    binary = sys.argv[1] if len(sys.argv) > 1 else "target/release/a2alab"
    prompts = [f"city {number}" for number in range(CASES)]
    cases = [{"name": it, "send": it, "expect": {"answer": {"contains": it}}} for it in prompts]
    with tempfile.TemporaryDirectory() as folder:
        script, suite = Path(folder, "script.yaml"), Path(folder, "a2alab.yaml")
        script.write_text(json.dumps(SCRIPT))
        suite.write_text(json.dumps({"services": {"agent": {"mock": script.name}}, "cases": cases}))
        ours = best_seconds([[binary, "test", str(suite)]])
        command = [binary, "mock", str(script), "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as mock:
            assert mock.stdout
            try:
                url = mock.stdout.readline().split()[-1]
                loop = best_seconds([[binary, "trace", url, prompt] for prompt in prompts])
            finally:
                mock.terminate()
    print(
        f"{CASES} cases take {ours:.2f} s, and {CASES} runs of `trace` {loop / ours:.1f} times as long."
    )


if __name__ == "__main__":
    main()
