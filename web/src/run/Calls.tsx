/** The trace that a run is in: a row for each call, on one time axis. */

import "./calls.css";
import { useState } from "preact/hooks";
import { counted, duration, percent } from "../format";
import { Panel } from "../parts/Panel";
import { link } from "../route";
import type { TraceView, TreeCall } from "../types";

export function Calls({ trace, current }: { trace: TraceView; current: number }) {
  const { calls, left_out, span_ms, outcome } = trace;
  const [showsRoutine, setShowsRoutine] = useState(false);
  const isCurrent = ({ id, reply, depth }: TreeCall) => id === current || (depth === 0 && reply === current);
  const routine = calls.filter((call) => call.is_routine).length;
  const shown = calls.filter((call) => showsRoutine || !call.is_routine || isCurrent(call));
  const tools = (
    <>
      {routine > 0 && (
        <button
          class="link"
          title="Handshakes, lists and polls"
          onClick={() => setShowsRoutine(!showsRoutine)}
        >
          {showsRoutine ? "Hide" : "Show"} {counted(routine, "routine call")}
        </button>
      )}
      <span class={`tag ${outcome.tone}`}>
        {outcome.word} · {outcome.tally}
      </span>
    </>
  );
  return (
    <Panel title="Calls" class="calls" note={`0 to ${duration(span_ms)}`} tools={tools}>
      <div class="body">
        {shown.map((call) => (
          <Call key={call.id} call={call} span={span_ms} isCurrent={isCurrent(call)} />
        ))}
        {left_out > 0 && <p class="remark">… and {counted(left_out, "more call")}</p>}
      </div>
    </Panel>
  );
}

function Call({ call, span, isCurrent }: { call: TreeCall; span: number; isCurrent: boolean }) {
  const { id, reply, depth, service, protocol, outcome, offset_ms, duration_ms, tokens, marks } = call;
  const tone = ["bad", "warning"].find((worst) => marks.some((mark) => mark.tone === worst));
  const start = Math.min(offset_ms, span);
  const bar = { left: percent(start, span), width: percent(Math.min(duration_ms, span - start), span) };
  // An inner call's poll has a row of its own.
  return (
    <a href={link("run", depth === 0 ? reply : id)} aria-current={isCurrent && "page"}>
      <strong class="cut" style={{ paddingLeft: `${Math.min(depth, 8) * 12}px` }}>
        <bdi>{service}</bdi> <small>{protocol}</small>
      </strong>
      <span class="cut">{outcome}</span>
      <span class="axis">
        <span class={tone ?? "live"} style={bar} />
      </span>
      <small class="time">{duration(duration_ms)}</small>
      <small class="tokens" title="Tokens in and out">
        {tokens}
      </small>
      {marks.length > 0 && (
        <span class="marks">
          {marks.map(({ tone, text }) => (
            <span class={`tag ${tone}`}>{text}</span>
          ))}
        </span>
      )}
    </a>
  );
}
