// @ts-check
// Reads streams with the official JavaScript client. `../mirror/replay.py` describes the input and output.

import { readFileSync } from "node:fs";

import { AgentCard, Role, SendMessageRequest } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";

/** @typedef {{ url: string, binding: string, version: string }} Stream */
/** @typedef {{ text: string, error: string | null }} Outcome */

/** @type {(owner?: { parts: import("@a2a-js/sdk").Part[] }) => string} */
const textOf = (owner) =>
  (owner?.parts ?? []).map(({ content }) => (content?.$case === "text" ? content.value : "")).join("");

/** @type {(message?: import("@a2a-js/sdk").Message) => string} */
const said = (message) => (message?.role === Role.ROLE_USER ? "" : textOf(message));

/** @type {(stream: Stream) => Promise<Outcome>} */
async function read({ url, binding, version }) {
  const options = { legacyCompat: { enabled: true } };
  const transports = [new JsonRpcTransportFactory(options), new RestTransportFactory(options)];
  const supportedInterfaces = [{ url, protocolBinding: binding, protocolVersion: version }];
  const card = AgentCard.fromJSON({ supportedInterfaces, capabilities: { streaming: true } });
  const client = await new ClientFactory({ transports }).createFromAgentCard(card);
  const request = SendMessageRequest.fromJSON({ message: { messageId: "m", role: "ROLE_USER", parts: [{ text: "hi" }] } });

  /** @type {Map<string | undefined, string>} */
  let artifacts = new Map();
  let messages = "";
  let status = "";
  let error = null;
  try {
    for await (const { payload } of client.sendMessageStream(request)) {
      if (payload?.$case === "message") {
        messages += said(payload.value);
      } else if (payload?.$case === "artifactUpdate") {
        const { artifact, append } = payload.value;
        const earlier = append ? (artifacts.get(artifact?.artifactId) ?? "") : "";
        artifacts.set(artifact?.artifactId, earlier + textOf(artifact));
      } else if (payload) {
        status = said(payload.value.status?.message);
        if (payload.$case === "task" && payload.value.artifacts.length > 0) {
          artifacts = new Map(payload.value.artifacts.map((artifact) => [artifact.artifactId, textOf(artifact)]));
        }
      }
    }
  } catch (raised) {
    error = String(raised);
  }
  const text = [...artifacts.values()].filter(Boolean).join("\n\n") || messages || status;
  return { text: text.replace(/\p{Surrogate}/gu, "\ufffd"), error };
}

const outcomes = [];
for (const stream of JSON.parse(readFileSync(0, "utf8"))) outcomes.push(await read(stream));
console.log(JSON.stringify(outcomes));
