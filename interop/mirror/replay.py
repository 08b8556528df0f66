"""What the Python clients share.

Standard input is a JSON list of streams to read. Standard output gets a list of what the user of
each would see: the artifacts, or else the bare Messages, or else the last status's message.
"""

import asyncio
import contextlib
import json
import logging
import sys
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import TypedDict

import httpx


class Stream(TypedDict):
    url: str
    # For the callers in `frameworks`, an empty binding means that the agent's card decides.
    binding: str
    version: str


class Outcome(TypedDict):
    text: str
    error: str | None


@dataclass
class Screen:
    artifacts: list[str] = field(default_factory=list)
    messages: str = ""
    status: str = ""
    error: str | None = None

    @contextlib.contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.error = repr(error)

    def outcome(self) -> Outcome:
        text = "\n\n".join(filter(None, self.artifacts)) or self.messages or self.status
        shown = "".join("\ufffd" if "\ud800" <= c <= "\udfff" else c for c in text)
        return {"text": shown, "error": self.error}


def read_all(read: Callable[[Stream, httpx.AsyncClient], Awaitable[Outcome]]) -> None:
    async def outcomes(streams: list[Stream]) -> list[Outcome]:
        async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
            return [await read(stream, http) for stream in streams]

    logging.disable(logging.CRITICAL)
    json.dump(asyncio.run(outcomes(json.load(sys.stdin))), sys.stdout)
