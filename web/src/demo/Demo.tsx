/** The two-agent example: who calls whom, what each was told, and when. */

import "./demo.css";
import { send } from "../chat/Composer";
import { counted } from "../format";
import { Icon } from "../parts/Icon";
import { Empty } from "../parts/Notice";
import { link } from "../route";
import { attempt } from "../store";
import type { ChatView, Demo as Cast, Overview, RunSummary, Status } from "../types";
import { useLoaded } from "../useLoaded";
import { Conversation } from "./Conversation";
import { Tasks } from "./Tasks";

export function Demo({ demo, overview }: { demo: Cast; overview: Overview }) {
  const [a, b] = [demo.a, demo.b].map((id) => overview.chats.find((chat) => chat.id === id));
  if (!a || !b) return <Empty title="One of the agents was disconnected">Start the demo again.</Empty>;
  const callsTo = ({ id }: ChatView) =>
    overview.runs.filter(({ origin }) => "chat" in origin && origin.chat === id);
  const [toA, toB] = [callsTo(a), callsTo(b)];
  const ask = (chat: ChatView, name: string, meaning: string) => (
    <button
      class="primary"
      aria-disabled={chat.turns.at(-1)?.is_open}
      onClick={() => attempt(() => send(chat.id, demo.question))}
    >
      {name} <small>{meaning}</small>
    </button>
  );
  return (
    <div class="demo">
      <header class="heading">
        <div>
          <h1>Two agents</h1>
          <p>Both buttons ask “{demo.question}” Only B knows, and A has B as a tool.</p>
        </div>
      </header>
      <section class="stage" aria-label="Agents">
        <div class="card node you">
          <h2>
            <Icon name="user" /> You
          </h2>
          {ask(a, "Outbound", "A’s model calls B")}
          {ask(b, "Inbound", "straight to B")}
        </div>
        <Wire name="outbound" runs={toA} />
        <Node chat={a} calls={toA} />
        <Wire name="hop" runs={toB.filter(({ origin }) => origin.kind === "hop")} />
        <Node chat={b} calls={toB} />
        <Wire name="inbound" runs={toB.filter(({ origin }) => origin.kind === "chat")} />
      </section>
      <Conversation agent={a.name} caller={a.name} calls={toA} />
      <Conversation agent={b.name} caller={a.name} calls={toB} />
      <Tasks runs={[...toA, ...toB]} caller={a.name} />
    </div>
  );
}

function Wire({ name, runs }: { name: string; runs: RunSummary[] }) {
  const isLive = runs.some(({ outcome }) => outcome === null);
  return (
    <div
      class={`wire ${name}`}
      role="img"
      aria-label={`${name}: ${isLive ? "streaming" : "idle"}`}
      data-live={isLive}
    >
      <span>{name}</span>
    </div>
  );
}

function Node({ chat, calls }: { chat: ChatView; calls: RunSummary[] }) {
  const status = useLoaded<Status>(`chats/${chat.id}/status`, calls.length).value;
  const peers = status?.peers?.map(
    ({ name, state, tools }) => `${name}: ${state ?? ""}, ${counted(tools ?? 0, "tool")}`,
  );
  return (
    <section
      class="card node"
      aria-label={chat.name}
      data-live={calls.some(({ outcome }) => outcome === null)}
    >
      <h2>
        <Icon name="agent" /> <a href={link("chat", chat.id)}>{chat.name}</a>
        {status && <span class={`tag ${status.up ? "good" : "bad"}`}>{status.up ? "up" : "down"}</span>}
      </h2>
      <dl class="facts">
        <dt>address</dt>
        <dd>{chat.url}</dd>
        <dt>model</dt>
        <dd>{status?.models?.[0]?.name}</dd>
        <dt>peers</dt>
        <dd>{peers && (peers.join("; ") || "none")}</dd>
      </dl>
    </section>
  );
}
