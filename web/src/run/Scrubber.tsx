/** Winds a run back to any moment, or plays it again. */

import { useEffect, useState } from "preact/hooks";
import { clamp, grouped, percent } from "../format";
import { IconButton } from "../parts/Icon";
import { useNow } from "../parts/useNow";
import type { Strip } from "../types";
import { type Focus, stepped } from "./focus";
import { textLength, Axis, labelled, Legend, Plot } from "./Plot";

/** A faster run is slowed down to this, and a file with no times gets this pace. */
const SHORTEST_REPLAY_MS = 2500;
const UNTIMED = { msPerEvent: 150, longestMs: 20_000 };

export interface Playhead {
  position: number;
  /** How many events had come by then. */
  after: number;
}

interface Props {
  focus: Focus;
  /** When the request began, on the server's clock. */
  started: number | null;
  playhead: Playhead | null;
  onMove: (to: Playhead | null) => void;
}

const positionOf = ({ marks }: Strip, event: number) =>
  event === 0 ? 0 : (marks.find((mark) => mark.event >= event)?.position ?? 0);

function playheadAt({ marks, length }: Strip, position: number): Playhead | null {
  const after = marks.findLast((mark) => mark.position <= position)?.event ?? 0;
  return position < length ? { position, after } : null;
}

/** A stream that is still open has been silent since its last event. */
function stretched(strip: Strip, length: number): Strip {
  if (length <= strip.length) return strip;
  const { start = 0, end = 0 } = strip.longest_gap ?? {};
  const isLongest = length - strip.length > end - start;
  return {
    ...strip,
    is_timed: true,
    length,
    longest_gap: isLongest ? { start: strip.length, end: length } : strip.longest_gap,
  };
}

function replayMs({ is_timed, length }: Strip): number {
  return Math.max(
    SHORTEST_REPLAY_MS,
    is_timed ? length : Math.min(length * UNTIMED.msPerEvent, UNTIMED.longestMs),
  );
}

export function Scrubber({ focus: { detail, selected, isLive }, started, playhead, onMove }: Props) {
  const { events } = detail;
  const now = useNow(isLive);
  const strip = isLive && started !== null ? stretched(detail.strip, now - started) : detail.strip;
  const [isPlaying, setPlaying] = useState(false);
  const { position, after } = playhead ?? { position: strip.length, after: events };
  const left = (at: number) => ({ left: percent(at, strip.length) });

  useEffect(() => {
    if (!isPlaying) return;
    const [from, since, speed] = [playhead?.position ?? 0, performance.now(), strip.length / replayMs(strip)];
    let frame = requestAnimationFrame(function advance() {
      const next = playheadAt(strip, from + (performance.now() - since) * speed);
      onMove(next);
      if (next) frame = requestAnimationFrame(advance);
      else setPlaying(false);
    });
    return () => cancelAnimationFrame(frame);
  }, [isPlaying, detail]);

  const jump = (to: Playhead | null) => {
    setPlaying(false);
    onMove(to);
  };
  const drag = (event: PointerEvent & { currentTarget: HTMLElement }) => {
    if (event.buttons !== 1) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    const box = event.currentTarget.getBoundingClientRect();
    jump(playheadAt(strip, clamp((event.clientX - box.left) / box.width, 0, 1) * strip.length));
  };
  const press = (event: KeyboardEvent) => {
    // The end is a step of its own, since it may come long after the last event.
    const end = events + 1;
    const to = stepped(event.key, playhead ? after : end, end);
    if (event.key === " ") setPlaying(!isPlaying);
    else if (to !== undefined) jump(to < end ? { position: positionOf(strip, to), after: to } : null);
    else return;
    event.preventDefault();
  };

  const where = `event ${grouped(after)} of ${grouped(events)}`;
  const moment = strip.is_timed
    ? `${labelled(strip, position)} · ${where}`
    : `${where} · this file has no times`;
  const isSlowed = isPlaying && strip.is_timed && strip.length < SHORTEST_REPLAY_MS;
  return (
    <div class="scrubber">
      <IconButton
        class="primary round"
        icon={isPlaying ? "pause" : "play"}
        label={isPlaying ? "Pause" : "Replay"}
        onClick={() => setPlaying(!isPlaying)}
      />
      <div
        class="track"
        role="slider"
        tabIndex={0}
        aria-label="Moment"
        aria-valuemin={0}
        aria-valuemax={events}
        aria-valuenow={after}
        aria-valuetext={moment}
        onPointerDown={drag}
        onPointerMove={drag}
        onKeyDown={press}
      >
        <Plot strip={strip} length={strip.length} height={textLength(strip)} />
        <Axis strip={strip} length={strip.length} />
        {selected !== null && !playhead && <span class="cursor" style={left(positionOf(strip, selected))} />}
        <span class="playhead" style={left(position)} />
        {detail.findings.toReversed().map(({ rule, tone, events: [first] }) => (
          <span
            class={`fault ${tone}`}
            title={rule}
            style={left(first ? positionOf(strip, first) : strip.length)}
          />
        ))}
      </div>
      <footer>
        <span>
          {moment}
          {isSlowed && " · in slow motion"}
        </span>
        {playhead && (
          <button class="link" onClick={() => jump(null)}>
            {isLive ? "Back to live" : "To the end"}
          </button>
        )}
        <Legend strips={[strip]} />
      </footer>
    </div>
  );
}
