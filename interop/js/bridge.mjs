// @ts-check
// A chat route on the AI SDK's own stream, in front of the A2A agent at AGENT_URL. The path says how
// it treats the agent's text: /sound, /doubles, /drops or /holds.

import { randomUUID } from "node:crypto";

import { SendMessageRequest } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import { createUIMessageStream, pipeUIMessageStreamToResponse } from "ai";
import express from "express";

/** @type {(text: string) => AsyncGenerator<string>} */
async function* chunksFor(text) {
  const client = await new ClientFactory().createFromUrl(process.env.AGENT_URL ?? "");
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }] };
  for await (const { payload } of client.sendMessageStream(SendMessageRequest.fromJSON({ message }))) {
    const parts = payload?.$case === "artifactUpdate" ? (payload.value.artifact?.parts ?? []) : [];
    yield* parts.flatMap(({ content }) => (content?.$case === "text" ? content.value : []));
  }
}

const app = express().use(express.json());
app.post("/:way", (request, response) => {
  const { way } = request.params;
  const stream = createUIMessageStream({
    async execute({ writer }) {
      const say = (/** @type {string} */ delta) => writer.write({ type: "text-delta", id: "0", delta });
      writer.write({ type: "text-start", id: "0" });
      const chunks = [];
      for await (const chunk of chunksFor(request.body.messages.at(-1).parts[0].text)) {
        chunks.push(chunk);
        const isDropped = way === "drops" && chunks.length % 4 === 0;
        if (way !== "holds" && !isDropped) say(chunk);
      }
      if (way === "holds" || way === "doubles") say(chunks.join(""));
      writer.write({ type: "text-end", id: "0" });
    },
  });
  pipeUIMessageStreamToResponse({ response, stream });
});
app.listen(Number(process.env.PORT), "127.0.0.1");
