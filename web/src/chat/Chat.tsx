/** One agent: the conversation, beside its stream, its card or its history. */

import "./chat.css";
import { useState } from "preact/hooks";
import { post, remove } from "../api";
import { IconButton } from "../parts/Icon";
import { Empty } from "../parts/Notice";
import { Tabs } from "../parts/Tabs";
import { useFollowing } from "../parts/useFollowing";
import { go } from "../route";
import { Inspector } from "../run/Inspector";
import { hasFailed } from "../shell/requests";
import { attempt } from "../store";
import type { CardReport, ChatView, Reset, RunSummary } from "../types";
import { useLoaded } from "../useLoaded";
import { Card } from "./Card";
import { Composer, send } from "./Composer";
import { History } from "./History";
import { Token } from "./Token";
import { Turn } from "./Turn";

const SIDES = ["Stream", "Card", "History"] as const;
type Side = (typeof SIDES)[number];

export function Chat({ chat, runs }: { chat: ChatView; runs: RunSummary[] }) {
  const { id, turns } = chat;
  const card = useLoaded<CardReport | null>(`chats/${id}/card`).value;
  // A choice lasts until the next message, whose stream then takes over.
  const [choice, setChoice] = useState<{ side: Side; run?: number; turns: number }>();
  const chosen = choice?.turns === turns.length ? choice : undefined;
  const choose = (side: Side, run?: number) => setChoice({ side, run, turns: turns.length });
  const side = chosen?.side ?? (turns.length > 0 ? "Stream" : "Card");
  const lastIds = turns.findLast((turn) => turn.runs.length > 0)?.runs ?? [];
  // The stream that broke says more than the attempts to follow its task.
  const broken = runs.find((run) => lastIds.includes(run.id) && hasFailed(run));
  const shownId = chosen?.run ?? broken?.id ?? lastIds.at(-1);
  const shown = runs.find((run) => run.id === shownId);
  const scroller = useFollowing();
  const [asksForToken, setAsksForToken] = useState(false);

  const restart = () => attempt(() => post(`chats/${id}/reset`, { forgets: false } satisfies Reset));
  const disconnect = () => attempt(() => remove(`chats/${id}`).then(() => go("start")));
  return (
    <div class="chat">
      <section class="conversation" aria-label="Conversation">
        <header class="heading">
          <div>
            <h1 class="cut">{chat.name}</h1>
            <p class="cut">{chat.url}</p>
          </div>
          <span class="actions">
            <IconButton icon="lock" label="Change the token" onClick={() => setAsksForToken(!asksForToken)} />
            <IconButton icon="plus" label="New conversation" onClick={restart} />
            <IconButton icon="close" label="Disconnect" onClick={disconnect} />
          </span>
        </header>
        {(asksForToken || chat.is_refused) && <Token chat={chat} onDone={() => setAsksForToken(false)} />}
        <div class="turns" ref={scroller} role="log" aria-busy={turns.at(-1)?.is_open}>
          {chat.notices.map((notice) => (
            <p class="remark">{notice}</p>
          ))}
          {turns.length === 0 && <Openers chat={id} card={card} />}
          {turns.map((turn, index) => (
            <Turn
              key={index}
              path={`chats/${id}`}
              index={index}
              turn={turn}
              runs={runs.filter((run) => turn.runs.includes(run.id))}
              shown={side === "Stream" ? shownId : undefined}
              onShow={(run) => choose("Stream", run)}
            />
          ))}
          {chat.has_open_task && !turns.at(-1)?.is_open && (
            <button class="link" onClick={() => attempt(() => post(`chats/${id}/cancel-task`))}>
              Give up this task
            </button>
          )}
        </div>
        <Composer chat={chat} />
      </section>
      <div class="side">
        <Tabs label="Show" options={SIDES} chosen={side} onChoose={choose} />
        {side === "Card" && card !== undefined && <Card card={card} protocol={chat.protocol} />}
        {side === "History" && <History chat={chat} />}
        {side === "Stream" && shown && <Inspector key={shown.id} run={shown} isInChat />}
        {side === "Stream" && !shown && (
          <Empty icon="live" title="No stream to show">
            Send a message, and its events show here as they arrive.
          </Empty>
        )}
      </div>
    </div>
  );
}

function Openers({ chat, card }: { chat: number; card?: CardReport | null }) {
  const examples = card?.skills.flatMap((skill) => skill.examples).slice(0, 4) ?? [];
  return (
    <Empty icon="agent" title="Say something">
      {examples.length > 0 ? "Or try an example from its card:" : "Each reply is checked as it streams in."}
      {examples.map((text) => (
        <button
          class="opener"
          onClick={({ detail: clicks }) => clicks < 2 && attempt(() => send(chat, text))}
        >
          {text}
        </button>
      ))}
    </Empty>
  );
}
