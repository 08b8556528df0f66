/** What one of the demo's agents was asked, by whom, and what it said. */

import { withQuery } from "../api";
import { Chips } from "../parts/Chips";
import { Empty } from "../parts/Notice";
import { Panel } from "../parts/Panel";
import { useFollowing } from "../parts/useFollowing";
import type { RunSummary, Screen } from "../types";
import { useLoaded } from "../useLoaded";

/** `caller` is the agent that makes the hops. */
export function Conversation({
  agent,
  caller,
  calls,
}: {
  agent: string;
  caller: string;
  calls: RunSummary[];
}) {
  return (
    <Panel title={`Conversations of ${agent}`}>
      <div class="body turns" ref={useFollowing()} tabIndex={0}>
        {calls.map((run) => (
          <Exchange key={run.id} run={run} from={run.origin.kind === "hop" ? caller : "You"} />
        ))}
        {calls.length === 0 && <Empty title={`Nobody has asked ${agent} yet`} />}
      </div>
    </Panel>
  );
}

function Exchange({ run: { id, version, message, outcome }, from }: { run: RunSummary; from: string }) {
  const screen = useLoaded<Screen>(withQuery(`runs/${id}/screen`, { version, clients: false })).value;
  const answer = screen?.pieces.map(({ text }) => text).join("");
  return (
    <article class="turn">
      <p class="said">
        <small>{from}</small> {message}
      </p>
      <Chips icon="tool" names={screen?.tools ?? []} />
      <p class={answer || outcome ? "reply" : "progress"}>{answer || screen?.state || "sent"}</p>
    </article>
  );
}
