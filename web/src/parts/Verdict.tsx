/** How a run stands, in a dot or a few words. */

import type { Outcome } from "../types";

export function Dot({ outcome }: { outcome: Outcome | null }) {
  return <span class={`dot ${outcome?.tone ?? "live"}`} role="img" aria-label={outcome?.word ?? "live"} />;
}

export function Verdict({ outcome }: { outcome: Outcome | null }) {
  return (
    <span class={`pill ${outcome?.tone ?? "live"}`}>
      <span class="dot" />
      {outcome ? `${outcome.word} · ${outcome.tally}` : "live"}
    </span>
  );
}
