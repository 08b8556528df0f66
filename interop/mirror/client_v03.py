"""Reads streams with the official Python client 0.3.x. `replay.py` describes the input and output."""

import httpx
from a2a.client import ClientConfig, ClientFactory, create_text_message_object, minimal_agent_card
from a2a.types import Message, Part, Role, TextPart

from replay import Outcome, Screen, Stream, read_all


def text_of(parts: list[Part]) -> str:
    return "".join(part.root.text for part in parts if isinstance(part.root, TextPart))


def said(message: Message | None) -> str:
    return text_of(message.parts) if message and message.role != Role.user else ""


async def read(stream: Stream, http: httpx.AsyncClient) -> Outcome:
    card = minimal_agent_card(stream["url"], [stream["binding"]])
    card.capabilities.streaming, card.supports_authenticated_extended_card = True, False
    config = ClientConfig(httpx_client=http, supported_transports=[stream["binding"]])
    client = ClientFactory(config).create(card)
    screen = Screen()
    with screen.catching():
        async for event in client.send_message(create_text_message_object(content="hi")):
            if isinstance(event, Message):
                screen.messages += said(event)
            else:
                # This client keeps the task itself.
                task, _ = event
                screen.artifacts = [text_of(artifact.parts) for artifact in task.artifacts or []]
                screen.status = said(task.status.message)
    return screen.outcome()


if __name__ == "__main__":
    read_all(read)
