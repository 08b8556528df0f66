/** A run to scale: a tick for each event, under the growth of its text. */

import "./plot.css";
import { useMemo } from "preact/hooks";
import { duration, grouped, percent } from "../format";
import type { Lane, Strip } from "../types";

const LANES: Lane[] = ["text", "aside", "state", "tool", "error"];
/** A silence is named if it takes this share of the axis, and this long. */
const NOTABLE = { share: 0.15, ms: 100 };

export const labelled = ({ is_timed }: Strip, position: number) =>
  is_timed ? duration(position) : grouped(Math.floor(position));

/** `length` and `height` give the scale, which two plots may share. */
export function Plot({ strip, length, height }: { strip: Strip; length: number; height: number }) {
  const { marks, longest_gap: gap } = strip;
  const drawing = useMemo(() => {
    const x = (position: number) => ((1000 * position) / (length || 1)).toFixed(1);
    const steps = marks.map(
      (mark) => `H${x(mark.position)}V${(66 - (60 * mark.received) / (height || 1)).toFixed(1)}`,
    );
    const growth = `M0 66${steps.join("")}H${x(strip.length)}`;
    const ticks = (lane: Lane) =>
      marks.filter((it) => it.lane === lane).map((it) => `M${x(it.position)} 76v20`);
    return (
      <svg viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true">
        <path class="area" d={`${growth}V66z`} />
        <path class="growth" d={growth} />
        {LANES.map((lane) => (
          <path key={lane} class={`ticks lane-${lane}`} d={ticks(lane).join("")} />
        ))}
      </svg>
    );
  }, [strip, length, height]);
  const silence = gap ? gap.end - gap.start : 0;
  return (
    <div class="plot">
      {gap && silence >= Math.max(NOTABLE.share * length, NOTABLE.ms) && (
        <span class="silence" style={{ left: percent(gap.start, length), width: percent(silence, length) }}>
          <span>{duration(silence)} of silence</span>
        </span>
      )}
      {drawing}
    </div>
  );
}

export function Axis({ strip, length }: { strip: Strip; length: number }) {
  const rough = Math.max(length / 7, 1);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((factor) => factor * unit >= rough) ?? 10);
  const positions = Array.from(
    { length: Math.floor((0.93 * length) / step) + 1 },
    (_, index) => index * step,
  );
  return (
    <div class="axis" aria-hidden="true">
      {positions.map((position) => (
        <span style={{ left: percent(position, length) }}>{labelled(strip, position)}</span>
      ))}
    </div>
  );
}

export function Legend({ strips }: { strips: Strip[] }) {
  const used = new Set(strips.flatMap(({ marks }) => marks.map(({ lane }) => lane)));
  return (
    <span class="legend">
      <span class="line">text received</span>
      {LANES.map((lane) => used.has(lane) && <span class={`lane-${lane}`}>{lane}</span>)}
    </span>
  );
}

export const textLength = ({ marks }: Strip) => marks.at(-1)?.received ?? 0;
