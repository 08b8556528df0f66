/** One run. Its answer, events, findings and bytes share one selected event. */

import "./inspector.css";
import { useState } from "preact/hooks";
import { download, remove, withQuery } from "../api";
import { grouped } from "../format";
import { IconButton } from "../parts/Icon";
import { TroubleNote } from "../parts/Notice";
import { Verdict } from "../parts/Verdict";
import { go } from "../route";
import { attempt } from "../store";
import type { RunDetail, RunSummary } from "../types";
import { useLoaded } from "../useLoaded";
import { Answer } from "./Answer";
import { Bytes } from "./Bytes";
import { Events } from "./Events";
import { Findings } from "./Findings";
import { type Playhead, Scrubber } from "./Scrubber";
import type { Focus } from "./focus";

export function Inspector({ run, isInChat = false }: { run: RunSummary; isInChat?: boolean }) {
  const { value: detail, trouble } = useLoaded<RunDetail>(
    withQuery(`runs/${run.id}`, { version: run.version }),
  );
  const problem = trouble ?? detail?.trouble;
  return (
    <div class="inspector">
      <header class="heading">
        <div>
          <h1 class="cut">{isInChat ? run.message || run.label : run.label}</h1>
          {!isInChat && run.message && <p class="cut">{run.message}</p>}
        </div>
        <Verdict outcome={run.outcome} />
        <Actions run={run} mayClose={!isInChat} />
      </header>
      {problem && <TroubleNote trouble={problem} />}
      {detail?.source_notes.map((note) => (
        <p class="source-note" key={note}>
          File: {note}
        </p>
      ))}
      {detail && <Linked run={run} detail={detail} />}
    </div>
  );
}

function Actions({ run: { id, origin, outcome }, mayClose }: { run: RunSummary; mayClose: boolean }) {
  const save = () => attempt(() => download(`runs/${id}/capture`, `run-${id}.jsonl`));
  const close = () => attempt(() => remove(`runs/${id}`).then(() => go("start")));
  return (
    outcome && (
      <span class="actions">
        <IconButton icon="compare" label="Compare with another run" onClick={() => go("compare", id)} />
        {"chat" in origin && <IconButton icon="download" label="Save the capture" onClick={save} />}
        {mayClose && origin.kind !== "followed" && (
          <IconButton icon="close" label="Close the run" onClick={close} />
        )}
      </span>
    )
  );
}

function Linked({ run, detail }: { run: RunSummary; detail: RunDetail }) {
  const [chosen, setSelected] = useState<number | null>(null);
  const isLive = run.outcome === null;
  // A selection would keep a live run from being followed.
  const selected = chosen ?? (isLive ? null : (detail.findings[0]?.events[0] ?? null));
  const [playhead, setPlayhead] = useState<Playhead | null>(null);
  const focus: Focus = {
    detail,
    isLive,
    selected,
    after: playhead?.after ?? null,
    path: (rest, query) => withQuery(`runs/${run.id}/${rest}`, { ...query, version: detail.version }),
    select(event) {
      setSelected(event);
      if (playhead && event > playhead.after) setPlayhead(null);
    },
  };
  const move = (to: Playhead | null) => {
    setPlayhead(to);
    setSelected(to?.after ?? null);
  };
  return (
    <>
      <section class="card overview" aria-label="Timeline">
        <Figures detail={detail} />
        <Scrubber focus={focus} started={run.started_ms} playhead={playhead} onMove={move} />
      </section>
      <div class="panels">
        <div>
          <Answer focus={focus} />
          <Findings focus={focus} />
        </div>
        <div>
          <Events focus={focus} />
          <Bytes focus={focus} />
        </div>
      </div>
    </>
  );
}

function Figures({ detail: { timings, events, state, protocol } }: { detail: RunDetail }) {
  const facts = { events: grouped(events), state, protocol: protocol };
  const figures = [
    ...timings,
    ...Object.entries(facts).map(([name, value]) => ({ name, value, is_slow: false })),
  ];
  return (
    <dl class="figures">
      {figures.map(
        ({ name, value, is_slow }) =>
          value !== null && (
            <div key={name} class={is_slow ? "warning" : "plain"}>
              <dt>{name}</dt>
              <dd class="cut">{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
