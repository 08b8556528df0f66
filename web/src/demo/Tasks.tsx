/** A bar for each task. A hop lies under the task that made it, on that task's clock. */

import { duration, percent } from "../format";
import { Empty } from "../parts/Notice";
import { Panel } from "../parts/Panel";
import { useNow } from "../parts/useNow";
import { Mark } from "../parts/Verdict";
import { link } from "../route";
import type { RunSummary } from "../types";

export function Tasks({ runs, caller }: { runs: RunSummary[]; caller: string }) {
  const now = useNow(runs.some(({ outcome }) => outcome === null));
  const started = (run: RunSummary) => run.started_ms ?? now;
  const bars = runs.map((run) => {
    const isHop = run.origin.kind === "hop";
    const root = (isHop && runs.findLast((other) => other.id < run.id && other.label === caller)) || run;
    return {
      run,
      isHop,
      root: root.id,
      start: started(run) - started(root),
      length: run.outcome?.total_ms ?? now - started(run),
    };
  });
  bars.sort((one, other) => other.root - one.root || one.run.id - other.run.id);
  const longest = Math.max(...bars.map(({ start, length }) => start + length));
  return (
    <Panel title="Task timeline" class="tasks" note={bars.length > 0 && "open one to see its events"}>
      <div class="body">
        {bars.map(({ run, isHop, start, length }) => (
          <a key={run.id} href={link("run", run.id)} data-hop={isHop}>
            <span class="who">
              <Mark outcome={run.outcome} /> {isHop ? caller : "You"} → {run.label}
            </span>
            <span class="lane">
              <span style={{ marginLeft: percent(start, longest), width: percent(length, longest) }} />
            </span>
            <span>{run.outcome ? run.outcome.state : "streaming"}</span>
            <small>{duration(length)}</small>
          </a>
        ))}
        {bars.length === 0 && (
          <Empty title="No task yet">Press Outbound to watch a question hop from A to B.</Empty>
        )}
      </div>
    </Panel>
  );
}
