/** The newest request of the folders that are followed. */

import { useRef, useState } from "preact/hooks";
import { counted } from "../format";
import { Empty } from "../parts/Notice";
import { Inspector } from "../run/Inspector";
import type { Overview } from "../types";
import { isFaulty, sortOut } from "./requests";

/** A run stays on screen once it shows a fault or the user has touched it, until they move on. */
export function Latest({ overview: { runs, folders } }: { overview: Overview }) {
  const { requests } = sortOut(runs);
  const [touched, setTouched] = useState<number>();
  const [released, setReleased] = useState<number>();
  const lastShown = useRef<number>(undefined);
  const previous = requests.find(({ id }) => id === lastShown.current);
  const isHeld = previous && previous.id !== released && (isFaulty(previous) || previous.id === touched);
  const run = isHeld ? previous : requests.at(-1);
  lastShown.current = run?.id;
  if (!run) return <Waiting folders={folders} />;

  const newer = requests.filter(({ id }) => id > run.id).length;
  const touch = () => setTouched(run.id);
  return (
    <div class="latest" onPointerDown={touch} onKeyDown={touch}>
      {newer > 0 && (
        <p class="held" role="status">
          {counted(newer, "newer run")} came while this one was open.
          <button class="link" onClick={() => setReleased(run.id)}>
            Show the latest
          </button>
        </p>
      )}
      <Inspector key={run.id} run={run} />
    </div>
  );
}

function Waiting({ folders }: { folders: string[] }) {
  return (
    <Empty icon="live" title="Waiting for traffic">
      <p>Each capture that is written to {folders.join(" or ")} shows here as its bytes arrive.</p>
      <pre class="command">a2alab proxy 8000 --save {folders[0]}</pre>
    </Empty>
  );
}
