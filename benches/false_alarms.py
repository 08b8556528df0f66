#!/usr/bin/env python3
"""Measures how often `a2alab check` raises an alarm on real text, and catches damage to it.

Usage: benches/false_alarms.py BINARY FOLDER... [--half tuning|held-out] [--count N] [--list FILE]
Streams passages from the Markdown and HTML files in the folders as answers. Prints a Markdown table.
Change rules by the tuning half only, and report the held-out half.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from passages import Passage, collect

Json = dict[str, Any]
BATCH = 500
IDS = {"taskId": "t", "contextId": "c"}
# As a model's tokenizer does, this keeps a space with the word after it, and splits long words.
TOKEN = re.compile(r" ?[A-Za-z]{1,7}| ?[\u00c0-\u052f]{1,4}| ?\w{1,2}| ?[^\w\s]{1,3}|\s+?(?= \S)|\s+")


def tokens(text: str) -> list[str]:
    return TOKEN.findall(text)


def words(text: str) -> list[str]:
    return re.findall(r"\s*\S+\s*", text)


def lines(text: str) -> list[str]:
    return text.splitlines(keepends=True)


def phrases(text: str) -> list[str]:
    """Several tokens a chunk, as a provider that batches them sends."""
    pieces = tokens(text)
    return ["".join(pieces[start : start + 6]) for start in range(0, len(pieces), 6)]


CUTTERS = [tokens, words, lines, phrases]


@dataclass(frozen=True)
class Stream:
    passage: Passage
    chunks: list[str]
    # The chunks come in status messages, and an artifact then restates them.
    in_statuses: bool = False

    def results(self) -> Iterator[Json]:
        yield {"task": {"id": "t", "contextId": "c", "status": {"state": "TASK_STATE_SUBMITTED"}}}
        for index, chunk in enumerate(self.chunks if self.in_statuses else []):
            message = {"messageId": f"m{index}", "role": "ROLE_AGENT", "parts": [{"text": chunk}]}
            yield {
                "statusUpdate": {**IDS, "status": {"state": "TASK_STATE_WORKING", "message": message}}
            }
        chunks = ["".join(self.chunks)] if self.in_statuses else self.chunks
        for index, chunk in enumerate(chunks):
            artifact = {"artifactId": "a", "parts": [{"text": chunk}]}
            flags = {"append": index > 0, "lastChunk": index == len(chunks) - 1}
            yield {"artifactUpdate": {**IDS, "artifact": artifact, **flags}}
        yield {"statusUpdate": {**IDS, "status": {"state": "TASK_STATE_COMPLETED"}}}

    def body(self) -> str:
        return "".join(f"data: {json.dumps(result)}\n\n" for result in self.results())


def judge(binary: str, streams: list[Stream]) -> Iterator[tuple[Stream, list[Json]]]:
    """Yields each stream with its errors and warnings."""
    for start in range(0, len(streams), BATCH):
        batch = streams[start : start + BATCH]
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"{index}.sse") for index in range(len(batch))]
            for file, stream in zip(files, batch, strict=True):
                file.write_text(stream.body(), encoding="utf-8")
            done = subprocess.run(
                [binary, "check", "-o", "json", *files], capture_output=True, check=False
            )
        if done.returncode not in (0, 1):
            raise SystemExit(f"{binary} failed: {done.stderr.decode()}")
        for stream, run in zip(batch, json.loads(done.stdout)["runs"], strict=True):
            yield stream, [finding for finding in run["findings"] if finding["severity"] != "note"]


def healthy(passages: list[Passage]) -> list[Stream]:
    """Each passage once. The ways to cut and to send it take turns."""
    return [
        Stream(passage, CUTTERS[index % len(CUTTERS)](passage.text), in_statuses=index % 5 == 0)
        for index, passage in enumerate(passages)
    ]


def cut_short(passages: list[Passage]) -> list[Stream]:
    """Each passage up to a random token in its last three quarters."""
    chance = random.Random(1)
    streams = []
    for passage in passages:
        pieces = tokens(passage.text)
        kept = "".join(pieces[: chance.randrange(len(pieces) // 4, len(pieces) - 1) + 1])
        streams.append(Stream(passage, phrases(kept)))
    return streams


def stripped(passages: list[Passage], cutter: Callable[[str], list[str]]) -> list[Stream]:
    """Each passage with its chunks stripped, if that takes any white space out of it."""
    streams = [
        Stream(passage, [chunk.strip() for chunk in cutter(passage.text)]) for passage in passages
    ]
    return [stream for stream in streams if "".join(stream.chunks) != stream.passage.text.strip()]


def print_row(what: str, count: int, total: int) -> None:
    print(f"| {what} | {count} of {total} | {count / max(total, 1):.2%} |", flush=True)


def measure_alarms(binary: str, passages: list[Passage]) -> list[Json]:
    """Prints the share of healthy streams with each finding, and returns those findings."""
    counts = Counter({"any error": 0, "any warning": 0})
    alarms = []
    for stream, findings in judge(binary, healthy(passages)):
        counts.update({f"any {finding['severity']}" for finding in findings})
        counts.update(f"{finding['severity']} `{finding['rule']}`" for finding in findings)
        source = {"file": str(stream.passage.file), "text": stream.passage.text}
        alarms += [{**finding, **source} for finding in findings]
    for what, count in sorted(counts.items()):
        print_row(f"Healthy: {what}", count, len(passages))
    return alarms


def measure_catches(binary: str, passages: list[Passage]) -> None:
    """Prints the share of damaged streams in which the right rule fires."""
    damaged = [("Cut at a random token", "answer-cut-short", cut_short(passages))]
    for cutter in CUTTERS:
        damaged.append((f"Stripped {cutter.__name__}", "whitespace-lost", stripped(passages, cutter)))
    for what, rule, streams in damaged:
        caught = sum(any(f["rule"] == rule for f in findings) for _, findings in judge(binary, streams))
        print_row(f"{what}: `{rule}`", caught, len(streams))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--half", choices=["tuning", "held-out"], default="tuning")
    parser.add_argument("--count", type=int, default=20_000, help="the most passages in both halves")
    parser.add_argument("--damaged", type=int, default=1000, help="how many of them to damage")
    parser.add_argument("--list", type=Path, help="write each false alarm to this file, as JSON")
    args = parser.parse_args()

    passages = [passage for passage in collect(args.folders, args.count) if passage.half == args.half]
    print("| Streams | Count | Share |\n| --- | --- | --- |")
    alarms = measure_alarms(args.binary, passages)
    if args.list:
        args.list.write_text(json.dumps(alarms, ensure_ascii=False, indent=1), encoding="utf-8")
    measure_catches(args.binary, passages[: args.damaged])


if __name__ == "__main__":
    main()
