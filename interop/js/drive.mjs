// @ts-check
// Drives a host with the official JavaScript client. `../tests/test_serve.py` describes the output.

import { randomUUID } from "node:crypto";

import { CancelTaskRequest, GetTaskRequest, ListTasksRequest, SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";

const [url, binding] = process.argv.slice(2);
const transports = [binding === "JSONRPC" ? new JsonRpcTransportFactory() : new RestTransportFactory()];
const client = await new ClientFactory({ transports }).createFromUrl(url);
const contextId = randomUUID();
let streamed = "";

/** @type {(artifact?: import("@a2a-js/sdk").Artifact) => string} */
const textOf = (artifact) => artifact?.parts.map(({ content }) => content?.value).join("") ?? "";

/** @type {(text: string, taskId?: string) => Promise<import("@a2a-js/sdk").Task>} */
async function say(text, taskId) {
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }], contextId, taskId };
  for await (const { payload } of client.sendMessageStream(SendMessageRequest.fromJSON({ message }))) {
    if (payload?.$case === "task") taskId = payload.value.id;
    if (payload?.$case !== "artifactUpdate") continue;
    streamed = (payload.value.append ? streamed : "") + textOf(payload.value.artifact);
  }
  return client.getTask(GetTaskRequest.fromJSON({ id: taskId }));
}

const asked = await say("A trip");
const done = await say("approve", asked.id);
const answer = streamed;
const canceled = await client.cancelTask(CancelTaskRequest.fromJSON({ id: (await say("A trip")).id }));
console.log(
  JSON.stringify({
    states: [asked, done, canceled].map(({ status }) => TaskState[status?.state ?? 0]),
    streamed: answer,
    stored: textOf(done.artifacts[0]),
    listed: (await client.listTasks(ListTasksRequest.fromJSON({ contextId }))).totalSize,
  }),
);
