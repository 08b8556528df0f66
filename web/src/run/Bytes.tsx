/** What brought the selected event. */

import { useState } from "preact/hooks";
import { duration, grouped } from "../format";
import { Empty, TroubleNote } from "../parts/Notice";
import { Panel } from "../parts/Panel";
import { Tabs } from "../parts/Tabs";
import type { EventDetail } from "../types";
import { useLoaded } from "../useLoaded";
import type { Focus } from "./focus";

const FORMS = ["Raw", "JSON"] as const;
/** A JSON string, with its colon if it is a key. One that is cut off runs to the end. */
const STRING = /("(?:[^"\\]|\\[^])*"?:?)/;

export function Bytes({ focus: { selected, detail, path } }: { focus: Focus }) {
  const [form, setForm] = useState<(typeof FORMS)[number]>("Raw");
  const { value, trouble } = useLoaded<EventDetail>(path(`events/${selected ?? 0}`));
  const event = selected !== null || detail.events === 0 ? value : undefined;
  const tools = event?.json && (
    <Tabs label="Show the bytes as" options={FORMS} chosen={form} onChoose={setForm} />
  );
  return (
    <Panel title="Bytes" class="bytes" note={event && described(event)} tools={tools}>
      <div class="body" tabIndex={0}>
        {trouble && <TroubleNote trouble={trouble} />}
        {event ? (
          <pre>
            {coloured((form === "JSON" && event.json) || event.raw || "The file holds only the body.")}
          </pre>
        ) : (
          <Empty title="Select a word, an event or a finding">
            The others follow, and its bytes show here.
          </Empty>
        )}
      </div>
    </Panel>
  );
}

function described({ number, at_ms, place }: EventDetail): string {
  const name = number === 0 ? "request" : `event ${grouped(number)}`;
  return [at_ms === null ? name : `${name} at ${duration(at_ms)}`, place].filter(Boolean).join(" · ");
}

function coloured(text: string) {
  const parts = text.split(STRING);
  return parts.map((part, index) =>
    index % 2 ? <span class={part.endsWith(":") ? "key" : "string"}>{part}</span> : part,
  );
}
