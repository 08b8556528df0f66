/** What the user had on screen: word by word, as Markdown, or in each client. */

import "./answer.css";
import { useEffect, useMemo, useState } from "preact/hooks";
import { counted, grouped } from "../format";
import { Markdown } from "../parts/Markdown";
import { Empty, TroubleNote } from "../parts/Notice";
import { Panel } from "../parts/Panel";
import { Tabs } from "../parts/Tabs";
import { useFollowing } from "../parts/useFollowing";
import type { Beyond, ClientScreen, Moment, Screen } from "../types";
import { useLoaded } from "../useLoaded";
import { faults, type Focus } from "./focus";

const FORMS = ["Chunks", "Markdown", "Clients"] as const;

export function Answer({ focus }: { focus: Focus }) {
  const { after, selected, isLive } = focus;
  const [form, setForm] = useState<(typeof FORMS)[number]>("Chunks");
  const clients = form === "Clients";
  const moment: Moment = { after, clients, around: clients ? null : (selected ?? (isLive ? null : 0)) };
  const { value: screen, trouble, isStale } = useLoaded<Screen>(focus.path("screen", moment));
  const scroller = useFollowing(isLive && selected === null);
  useEffect(() => {
    const word = scroller.current?.querySelector<HTMLElement>(".selected");
    if (word && scroller.current) reveal(scroller.current, word);
  }, [selected, screen, form]);

  const tools = <Tabs label="Show the answer as" options={FORMS} chosen={form} onChoose={setForm} />;
  return (
    <Panel
      title="Answer"
      class="answer"
      note={after !== null && `after ${counted(after, "event")}`}
      tools={tools}
    >
      <div class="body" ref={scroller} tabIndex={0} aria-busy={isStale}>
        {trouble && <TroubleNote trouble={trouble} />}
        {screen && clients && (screen.clients.length > 0 || !isStale) && <Clients clients={screen.clients} />}
        {screen && !clients && <Text screen={screen} focus={focus} isMarkdown={form === "Markdown"} />}
      </div>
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

function Text({ screen, focus, isMarkdown }: { screen: Screen; focus: Focus; isMarkdown: boolean }) {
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
        <Chunks screen={screen} focus={focus} />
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

function Chunks({ screen: { pieces }, focus }: { screen: Screen; focus: Focus }) {
  const { selected, detail, select } = focus;
  const spans = useMemo(() => {
    const tones = faults(detail);
    return pieces.map(({ event, text }) => (
      <span data-event={event} class={event === selected ? "selected" : tones.get(event)}>
        {text}
      </span>
    ));
  }, [pieces, selected, detail]);
  const choose = ({ target }: Event) => {
    if (target instanceof HTMLElement && target.dataset.event) select(Number(target.dataset.event));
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
