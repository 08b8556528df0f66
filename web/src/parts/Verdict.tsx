/** How a run stands, in a mark or a few words. A mark has a shape as well as a colour. */

import type { Outcome, Tone } from "../types";
import { Icon, type IconName } from "./Icon";

const SHAPES: Record<Tone, IconName> = {
  good: "check",
  warning: "alert",
  bad: "close",
  quiet: "minus",
  plain: "minus",
};

export function Mark({ outcome }: { outcome: Outcome | null }) {
  return (
    <span class={`mark ${outcome?.tone ?? "live"}`} role="img" aria-label={outcome?.word ?? "live"}>
      {outcome && <Icon name={SHAPES[outcome.tone]} />}
    </span>
  );
}

export function Verdict({ outcome }: { outcome: Outcome | null }) {
  return (
    <span class={`pill ${outcome?.tone ?? "live"}`}>
      <span aria-hidden="true">
        <Mark outcome={outcome} />
      </span>
      {outcome ? `${outcome.word} · ${outcome.tally}` : "live"}
    </span>
  );
}
