/** What the user had on screen: word by word, as Markdown, or in each client. */

import "./answer.css";
import { useEffect, useMemo, useState } from "preact/hooks";
import { counted, duration, grouped } from "../format";
import { Markdown } from "../parts/Markdown";
import { Empty, TroubleNote } from "../parts/Notice";
import { Panel } from "../parts/Panel";
import { Tabs } from "../parts/Tabs";
import { useFollowing } from "../parts/useFollowing";
import type { Beyond, ClientScreen, Moment, Screen, WordQuery } from "../types";
import { useLoaded } from "../useLoaded";
import { faultyChunks, type Focus } from "./focus";
import { textAround, WordOrigin } from "./WordOrigin";

const FORMS = ["Chunks", "Markdown", "Clients"] as const;

export function Answer({ focus }: { focus: Focus }) {
  const { after, atMs, selected, isLive } = focus;
  const [form, setForm] = useState<(typeof FORMS)[number]>("Chunks");
  const clients = form === "Clients";
  const moment: Moment = {
    after,
    at_ms: after === 0 && atMs !== null ? Math.floor(atMs) : null,
    clients,
    around: clients ? null : (selected ?? (isLive ? null : 0)),
  };
  const { value: screen, trouble, isStale } = useLoaded<Screen>(focus.path("screen", moment));
  const scroller = useFollowing(isLive && selected === null);
  useEffect(() => {
    const word = scroller.current?.querySelector<HTMLElement>(".selected");
    if (word && scroller.current) reveal(scroller.current, word);
  }, [selected, screen, form]);

  // A chunk may have several words. Unless one of them was clicked, its first counts.
  const [clicked, setClicked] = useState<{ event: number; around?: WordQuery }>();
  const pieces = screen?.pieces ?? [];
  const firstSelected = pieces.findIndex(({ event }) => event === selected);
  const around = clicked?.event === selected ? clicked.around : textAround(pieces, firstSelected, 0);
  const pick = (index: number, offset: number) => {
    const event = pieces[index]?.event;
    if (event === undefined) return;
    setClicked({ event, around: textAround(pieces, index, offset) });
    focus.select(event);
  };

  const tools = <Tabs label="Show the answer as" options={FORMS} chosen={form} onChoose={setForm} />;
  return (
    <Panel
      title="Answer"
      class="answer"
      note={
        after !== null && `${atMs === null ? "" : `at ${duration(atMs)}, `}after ${counted(after, "event")}`
      }
      tools={tools}
    >
      <div class="body" ref={scroller} tabIndex={0} aria-busy={isStale}>
        {trouble && <TroubleNote trouble={trouble} />}
        {screen && clients && (screen.clients.length > 0 || !isStale) && <Clients clients={screen.clients} />}
        {screen && !clients && (
          <Text screen={screen} focus={focus} isMarkdown={form === "Markdown"} onPick={pick} />
        )}
      </div>
      {focus.detail.trace && form === "Chunks" && pieces.length > 0 && (
        <WordOrigin focus={focus} around={around} />
      )}
    </Panel>
  );
}

/** Unlike `scrollIntoView`, this leaves the page itself where it is. */
function reveal(scroller: HTMLElement, { offsetTop }: HTMLElement) {
  const { scrollTop, clientHeight } = scroller;
  if (offsetTop < scrollTop || offsetTop > scrollTop + clientHeight - 32) {
    scroller.scrollTop = offsetTop - clientHeight / 2;
  }
}

interface TextProps {
  screen: Screen;
  focus: Focus;
  /** Gets the index of the piece that was clicked, and the offset in it. */
  onPick: (index: number, offset: number) => void;
}

function Text({ screen, focus, isMarkdown, onPick }: TextProps & { isMarkdown: boolean }) {
  const { pieces, earlier, later, non_answer, status_message, state } = screen;
  const others = status_message
    ? [...non_answer, { name: state ?? "status", text: status_message }]
    : non_answer;
  const isOver = !focus.isLive && focus.after === null;
  const more = (beyond: Beyond | null, where: string) =>
    beyond && (
      <button class="link" onClick={() => focus.select(beyond.event)}>
        {grouped(beyond.characters)} characters {where}
      </button>
    );
  return (
    <>
      {more(earlier, "before this")}
      {pieces.length + others.length === 0 && (
        <Empty title={isOver ? "No text came" : "Nothing on screen yet"} />
      )}
      {isMarkdown ? (
        <Markdown text={pieces.map(({ text }) => text).join("")} />
      ) : (
        <Chunks screen={screen} focus={focus} onPick={onPick} />
      )}
      {more(later, "after this")}
      {others.map(({ name, text }) => (
        <p class="aside">
          <span class="tag">{name}</span> {text}
        </p>
      ))}
    </>
  );
}

function Chunks({ screen: { pieces }, focus, onPick }: TextProps) {
  const { selected, detail } = focus;
  const spans = useMemo(() => {
    const tones = faultyChunks(detail);
    return pieces.map(({ event, text }, index) => (
      <span data-index={index} data-event={event} class={event === selected ? "selected" : tones.get(event)}>
        {text}
      </span>
    ));
  }, [pieces, selected, detail]);
  const choose = ({ target }: Event) => {
    if (!(target instanceof HTMLElement && target.dataset.index)) return;
    const caret = getSelection();
    onPick(Number(target.dataset.index), caret?.anchorNode?.parentNode === target ? caret.anchorOffset : 0);
  };
  return (
    <p class="chunks" onClick={choose}>
      {spans}
    </p>
  );
}

function Clients({ clients }: { clients: ClientScreen[] }) {
  if (clients.length === 0) {
    return <Empty title="No client to mirror">They read replies in A2A over JSON-RPC or HTTP+JSON.</Empty>;
  }
  return clients.map((view) => {
    const [tone, summary] = summarised(view);
    return (
      <section class="client" key={view.client} aria-label={view.client}>
        <h3>
          {view.client} <span class={`tag ${tone}`}>{summary}</span>
        </h3>
        {view.text && <p>{view.text}</p>}
        {view.error && <p class="bad">{view.error}</p>}
      </section>
    );
  });
}

function summarised(view: ClientScreen): [tone: string, summary: string] {
  if (view.error) return ["bad", "raises an error"];
  if (view.hides_question) return ["warning", "hides the question"];
  if (view.text.trim() === "" && !view.same_as) return ["quiet", "shows nothing"];
  if (view.is_the_answer) return ["quiet", "shows the answer"];
  return ["warning", view.same_as ? `shows the same as ${view.same_as}` : "shows other text"];
}
