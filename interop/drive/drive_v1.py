"""Drives a host with the official Python client 1.x. `tests/test_serve.py` describes the output."""

import asyncio
import json
import sys
import uuid

import httpx
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    Message,
    Part,
    Role,
    SendMessageRequest,
    Task,
    TaskState,
)


async def drive(url: str, binding: str) -> dict[str, object]:
    async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
        config = ClientConfig(httpx_client=http, supported_protocol_bindings=[binding])
        client = ClientFactory(config).create(card)
        context = str(uuid.uuid4())
        streamed: list[str] = []

        async def say(text: str, task_id: str = "") -> Task:
            message = Message(
                message_id=str(uuid.uuid4()), role=Role.ROLE_USER, parts=[Part(text=text)]
            )
            message.context_id, message.task_id = context, task_id
            async for event in client.send_message(SendMessageRequest(message=message)):
                task_id = event.task.id or task_id
                if event.HasField("artifact_update") and not event.artifact_update.append:
                    streamed.clear()
                streamed.extend(part.text for part in event.artifact_update.artifact.parts)
            return await client.get_task(GetTaskRequest(id=task_id))

        asked = await say("A trip")
        done = await say("approve", asked.id)
        answer = "".join(streamed)
        canceled = await client.cancel_task(CancelTaskRequest(id=(await say("A trip")).id))
        return {
            "states": [TaskState.Name(task.status.state) for task in (asked, done, canceled)],
            "streamed": answer,
            "stored": done.artifacts[0].parts[0].text,
            "listed": (await client.list_tasks(ListTasksRequest(context_id=context))).total_size,
        }


if __name__ == "__main__":
    json.dump(asyncio.run(drive(*sys.argv[1:])), sys.stdout)
