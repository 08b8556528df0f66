// @ts-check
// Reads streams as a page does, with `@ag-ui/client` and with the AI SDK's chat in versions 6 and 7.
// Standard input has a JSON list of jobs, and standard output gets the outcome of each.

import { readFileSync } from "node:fs";

import { HttpAgent } from "@ag-ui/client";
import * as ai7 from "ai";
import * as ai6 from "ai-6";

/**
 * @typedef {object} Job
 * @property {string} client
 * @property {string} [url] The server to ask.
 * @property {string} [body] What a server would answer, if there is none.
 * @property {any[]} [messages] The conversation to send as it is.
 * @property {string[]} [texts] Or else the user's messages, one turn each.
 */
/** @typedef {{ texts: string[], error: string | null }} Outcome */

/** @type {(job: Job) => typeof fetch} */
const fetchFor = ({ body }) => (body === undefined ? fetch : async () => new Response(body));

/** @type {(error: any) => string} */
const described = (error) => `${error.name}: ${error.message}`;

/** @type {(job: Job) => Promise<Outcome>} */
async function agUi(job) {
  const initialMessages = job.messages ?? [];
  const agent = new HttpAgent({ url: job.url ?? "", fetch: fetchFor(job), initialMessages });
  let error = null;
  try {
    if (job.messages) await agent.runAgent();
    for (const [index, content] of (job.texts ?? []).entries()) {
      agent.addMessage({ id: `u${index + 1}`, role: "user", content });
      await agent.runAgent();
    }
  } catch (thrown) {
    error = described(thrown);
  }
  const texts = agent.messages.map((message) => (message.role === "assistant" ? message.content : ""));
  return { texts: texts.flatMap((text) => text || []), error };
}

/** @type {(sdk: any, job: Job) => Promise<Outcome>} */
async function aiSdk(sdk, job) {
  // The SDK's bindings for React and others each bring such a state.
  const state = {
    status: "ready",
    /** @type {any[]} */
    messages: job.messages ?? [],
    pushMessage: (/** @type {unknown} */ message) => state.messages.push(structuredClone(message)),
    popMessage: () => state.messages.pop(),
    replaceMessage: (/** @type {number} */ index, /** @type {unknown} */ message) =>
      (state.messages[index] = structuredClone(message)),
    snapshot: (/** @type {unknown} */ value) => structuredClone(value),
  };
  const transport = new sdk.DefaultChatTransport({ api: job.url, fetch: fetchFor(job) });
  const chat = new sdk.AbstractChat({ state, transport });
  if (job.messages) await chat.sendMessage();
  for (const text of job.texts ?? []) await chat.sendMessage({ text });
  const parts = state.messages.flatMap((message) => (message.role === "assistant" ? message.parts : []));
  const texts = parts.flatMap((part) => (part.type === "text" && part.text) || []);
  return { texts, error: chat.error ? described(chat.error) : null };
}

/** @type {Record<string, (job: Job) => Promise<Outcome>>} */
const CLIENTS = {
  "ag-ui": agUi,
  "ai-sdk-6": (job) => aiSdk(ai6, job),
  "ai-sdk-7": (job) => aiSdk(ai7, job),
};

console.warn = console.error = () => {};
const outcomes = [];
for (const job of JSON.parse(readFileSync(0, "utf8"))) outcomes.push(await CLIENTS[job.client](job));
process.stdout.write(JSON.stringify(outcomes));
