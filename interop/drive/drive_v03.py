"""Drives a host with the official Python client 0.3.x. `tests/test_serve.py` describes the output."""

import asyncio
import json
import sys

import httpx
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory, create_text_message_object
from a2a.types import Task, TaskIdParams, TaskQueryParams
from a2a.utils import get_text_parts


def answer_in(task: Task) -> str:
    return "".join(text for artifact in task.artifacts or [] for text in get_text_parts(artifact.parts))


async def drive(url: str, binding: str) -> dict[str, object]:
    async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
        resolver = A2ACardResolver(http, url)
        config = ClientConfig(httpx_client=http, supported_transports=[binding])
        client = ClientFactory(config).create(await resolver.get_agent_card())

        async def say(text: str, task_id: str | None = None) -> Task:
            """The task as this client puts it together from the stream."""
            message = create_text_message_object(content=text)
            message.task_id = task_id
            return [
                event[0] async for event in client.send_message(message) if isinstance(event, tuple)
            ][-1]

        asked = await say("A trip")
        done = await say("approve", asked.id)
        canceled = await client.cancel_task(TaskIdParams(id=(await say("A trip")).id))
        return {
            "states": [task.status.state.name for task in (asked, done, canceled)],
            "streamed": answer_in(done),
            "stored": answer_in(await client.get_task(TaskQueryParams(id=done.id))),
            "listed": None,
        }


if __name__ == "__main__":
    json.dump(asyncio.run(drive(*sys.argv[1:])), sys.stdout)
