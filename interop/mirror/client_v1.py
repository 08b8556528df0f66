"""Reads streams with the official Python client 1.x. `replay.py` describes the input and output."""

from collections.abc import Iterable

import httpx
from a2a.client import ClientConfig, ClientFactory
from a2a.server.tasks.task_manager import append_artifact_to_task
from a2a.types import (
    AgentCapabilities,
    AgentCard,
    AgentInterface,
    Message,
    Part,
    Role,
    SendMessageRequest,
    Task,
)

from replay import Outcome, Screen, Stream, read_all


def text_of(parts: Iterable[Part]) -> str:
    return "".join(part.text for part in parts)


def said(message: Message) -> str:
    return "" if message.role == Role.ROLE_USER else text_of(message.parts)


async def read(stream: Stream, http: httpx.AsyncClient) -> Outcome:
    url, binding, version = stream["url"], stream["binding"], stream["version"]
    interface = AgentInterface(url=url, protocol_binding=binding, protocol_version=version)
    card = AgentCard(supported_interfaces=[interface], capabilities=AgentCapabilities(streaming=True))
    config = ClientConfig(httpx_client=http, supported_protocol_bindings=[binding])
    client = ClientFactory(config).create(card)
    message = Message(message_id="m", role=Role.ROLE_USER, parts=[Part(text="hi")])
    screen, task = Screen(), Task()
    with screen.catching():
        async for event in client.send_message(SendMessageRequest(message=message)):
            match event.WhichOneof("payload"):
                case "task":
                    task = event.task if event.task.artifacts else task
                    screen.status = said(event.task.status.message)
                case "status_update":
                    screen.status = said(event.status_update.status.message)
                case "artifact_update":
                    append_artifact_to_task(task, event.artifact_update)
                case "message":
                    screen.messages += said(event.message)
            screen.artifacts = [text_of(artifact.parts) for artifact in task.artifacts]
    return screen.outcome()


if __name__ == "__main__":
    read_all(read)
