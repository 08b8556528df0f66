/** One run. Its answer, events, findings and bytes share one selected event. */

import "./inspector.css";
import { useEffect, useRef, useState } from "preact/hooks";
import { download, remove, withQuery } from "../api";
import { pairWith } from "../compare/sides";
import { grouped } from "../format";
import { IconButton } from "../parts/Icon";
import { TroubleNote } from "../parts/Notice";
import { Verdict } from "../parts/Verdict";
import { go, link } from "../route";
import { attempt, overview } from "../store";
import type { RunDetail, RunSummary } from "../types";
import { useLoaded } from "../useLoaded";
import { Answer } from "./Answer";
import { Asked } from "./Asked";
import { Bytes } from "./Bytes";
import { Calls } from "./Calls";
import { Events } from "./Events";
import { Findings } from "./Findings";
import { type Playhead, Scrubber } from "./Scrubber";
import type { Focus } from "./focus";

interface Props {
  run: RunSummary;
  isInChat?: boolean;
  /** The event that is selected at first. */
  event?: number;
}

export function Inspector({ run, isInChat = false, event }: Props) {
  const { value: detail, trouble } = useLoaded<RunDetail>(
    withQuery(`runs/${run.id}`, { version: run.version }),
  );
  const problem = trouble ?? (detail?.is_excused ? null : detail?.trouble);
  const parent = overview.value?.runs.find(({ id }) => id === run.parent);
  const name = parent && run.service ? `Call to ${run.service}` : run.label;
  return (
    <div class="inspector">
      {parent && (
        <a class="up cut" href={link("run", parent.id)}>
          ← Called by {parent.service ?? parent.label}
        </a>
      )}
      <header class="heading">
        <div>
          <h1 class="cut" title={run.label}>
            {isInChat ? run.message || name : name}
          </h1>
          {!isInChat && run.message && <p class="cut">{run.message}</p>}
        </div>
        <Verdict outcome={run.outcome} />
        <Actions run={run} mayClose={!isInChat} />
      </header>
      {problem && <TroubleNote trouble={problem} />}
      {detail?.is_excused && detail.trouble && (
        <p class="source-note">Its caller dealt with this: {detail.trouble.message}</p>
      )}
      {detail?.source_notes.map((note) => (
        <p class="source-note" key={note}>
          File: {note}
        </p>
      ))}
      {detail?.trace && <Calls trace={detail.trace} current={run.id} />}
      {detail?.asked && <Asked asked={detail.asked} />}
      {detail && <Linked run={run} detail={detail} event={event} />}
    </div>
  );
}

function Actions({ run, mayClose }: { run: RunSummary; mayClose: boolean }) {
  const { id, origin, outcome } = run;
  const compare = () => (location.hash = pairWith(run, overview.value?.runs ?? []) ?? link("compare"));
  const save = () => attempt(() => download(`runs/${id}/capture`, `run-${id}.jsonl`));
  const close = () => attempt(() => remove(`runs/${id}`).then(() => go("start")));
  return (
    outcome && (
      <span class="actions">
        <IconButton icon="compare" label="Compare with another run" onClick={compare} />
        {"chat" in origin && <IconButton icon="download" label="Save the capture" onClick={save} />}
        {mayClose && origin.kind !== "followed" && (
          <IconButton icon="close" label="Close the run" onClick={close} />
        )}
      </span>
    )
  );
}

function Linked({ run, detail, event }: { run: RunSummary; detail: RunDetail; event?: number }) {
  const [chosen, setSelected] = useState(event ?? null);
  const isLive = run.outcome === null;
  // A selection would keep a live run from being followed.
  const selected = chosen ?? (isLive ? null : (detail.findings[0]?.events[0] ?? null));
  const [playhead, setPlayhead] = useState<Playhead | null>(null);
  const panels = useRef<HTMLDivElement>(null);
  // A link to a word would otherwise leave it below the calls and the request.
  useEffect(() => {
    if (event !== undefined) panels.current?.querySelector(".answer")?.scrollIntoView({ block: "nearest" });
  }, []);
  const focus: Focus = {
    detail,
    isLive,
    selected,
    after: playhead?.after ?? null,
    atMs: playhead && detail.strip.is_timed ? playhead.position : null,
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
      <div class="panels" ref={panels}>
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

function Figures({ detail }: { detail: RunDetail }) {
  const { timings, events, state, protocol, usage, stop_reason } = detail;
  const tokens = (count?: number | null) => (typeof count === "number" ? grouped(count) : null);
  const facts = {
    events: grouped(events),
    "input tokens": tokens(usage?.input_tokens),
    "output tokens": tokens(usage?.output_tokens),
    "stop reason": stop_reason,
    state,
    protocol,
  };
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
