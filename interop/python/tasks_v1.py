"""Uses every task operation of a slow agent through the official client, and prints what it saw.

Arguments: the agent's URL and a binding.
"""

import asyncio
import json
import sys
from uuid import uuid4

import grpc
import httpx
from a2a import types
from a2a.client import Client, ClientConfig, ClientFactory
from a2a.utils.errors import A2AError


def request(*, at_once: bool = False) -> types.SendMessageRequest:
    message = types.Message(message_id=str(uuid4()), role="ROLE_USER", parts=[types.Part(text="hi")])
    configuration = types.SendMessageConfiguration(return_immediately=at_once)
    return types.SendMessageRequest(message=message, configuration=configuration)


def text_of(*artifacts: types.Artifact) -> str:
    return "".join(part.text for artifact in artifacts for part in artifact.parts)


async def start(client: Client) -> str:
    return await anext(event.task.id async for event in client.send_message(request(at_once=True)))


async def use(streaming: Client, blocking: Client) -> dict[str, object]:
    events = [event async for event in streaming.send_message(request())]
    task_id = events[0].task.id
    subscription = streaming.subscribe(types.SubscribeToTaskRequest(id=await start(blocking)))
    followed = [text_of(*it.task.artifacts, it.artifact_update.artifact) async for it in subscription]
    canceled = await streaming.cancel_task(types.CancelTaskRequest(id=await start(blocking)))
    webhook = types.TaskPushNotificationConfig(task_id=task_id, url=f"{sys.argv[1]}/nowhere")
    await streaming.create_task_push_notification_config(webhook)
    of_task = types.ListTaskPushNotificationConfigsRequest(task_id=task_id)
    seen: dict[str, object] = {
        "streamed": text_of(*(event.artifact_update.artifact for event in events)),
        "sent": "".join([text_of(*it.task.artifacts) async for it in blocking.send_message(request())]),
        "stored": text_of(*(await streaming.get_task(types.GetTaskRequest(id=task_id))).artifacts),
        "followed": "".join(followed),
        "canceled": types.TaskState.Name(canceled.status.state),
        "listed": (await streaming.list_tasks(types.ListTasksRequest())).total_size,
        "webhooks": len((await streaming.list_task_push_notification_configs(of_task)).configs),
    }
    try:
        await streaming.get_task(types.GetTaskRequest(id="nope"))
    except A2AError as error:
        seen["unknown"] = type(error).__name__
    return seen


async def main(url: str, binding: str) -> None:
    async with httpx.AsyncClient(trust_env=False, timeout=60) as http:

        async def connect(*, streaming: bool) -> Client:
            config = ClientConfig(
                streaming=streaming,
                httpx_client=http,
                supported_protocol_bindings=[binding],
                grpc_channel_factory=lambda to: grpc.aio.insecure_channel(
                    to, [("grpc.enable_http_proxy", 0)]
                ),
            )
            return await ClientFactory(config).create_from_url(url)

        json.dump(await use(await connect(streaming=True), await connect(streaming=False)), sys.stdout)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
