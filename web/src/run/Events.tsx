/** A row for each event. Only the rows in view exist, and only those near them are loaded. */

import "./events.css";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { duration, percent } from "../format";
import { useFollowing } from "../parts/useFollowing";
import { Panel } from "../parts/Panel";
import type { EventRow } from "../types";
import { useLoaded } from "../useLoaded";
import { faults, type Focus, stepped } from "./focus";

const ROW_PX = 28;
/** Browsers cap an element's height, so past this one pixel of scrolling stands for several. */
const TALLEST_PX = 8_000_000;
const PAGE = 100;
const LONG_WAIT_MS = 1000;

const numbered = (rows: EventRow[], number: number) => rows[number - (rows[0]?.number ?? 0)];

export function Events({ focus }: { focus: Focus }) {
  const { detail, selected, after, isLive, select } = focus;
  const { scroller, measure, height, numbers, topOf } = useWindow(detail.events + 1, selected, isLive);
  const skip = Math.max(0, Math.floor((numbers[0] ?? 0) / PAGE) - 1) * PAGE;
  const rows = useLoaded<EventRow[]>(focus.path("events", { skip, take: 4 * PAGE })).value ?? [];
  const { longest_gap: gap } = detail.strip;
  const longestWait = gap ? gap.end - gap.start : 0;
  const tones = faults(detail);

  const press = (event: KeyboardEvent) => {
    const to = stepped(event.key, selected ?? 0, detail.events);
    if (to === undefined) return;
    event.preventDefault();
    select(to);
  };
  return (
    <Panel
      title="Events"
      class="events"
      note={detail.strip.is_timed && "with the wait before each, to scale"}
    >
      <div
        ref={scroller}
        class="body"
        role="listbox"
        tabIndex={0}
        aria-label="Events"
        aria-activedescendant={selected === null ? undefined : `event-${selected}`}
        data-timed={detail.strip.is_timed}
        onScroll={measure}
        onKeyDown={press}
      >
        <div style={{ height: `${height}px` }}>
          {numbers.map((number) => {
            const row = numbered(rows, number) ?? numbered(detail.latest, number);
            return (
              <div
                key={number}
                id={`event-${number}`}
                class={`row lane-${row?.lane ?? "state"}`}
                role="option"
                aria-selected={number === selected}
                aria-posinset={number + 1}
                aria-setsize={detail.events + 1}
                data-future={after !== null && number > after}
                style={{ top: `${topOf(number)}px`, height: `${ROW_PX}px` }}
                onClick={() => select(number)}
              >
                <span class={`number ${tones.get(number) ?? ""}`}>{number || ""}</span>
                {row && <Cells row={row} longestWait={longestWait} />}
                {number === 0 && <span class="request">request and response head</span>}
              </div>
            );
          })}
        </div>
      </div>
    </Panel>
  );
}

function Cells({ row, longestWait }: { row: EventRow; longestWait: number }) {
  const { gap_ms, at_ms, kind, subject, preview, flags } = row;
  return (
    <>
      <span
        class={`gap ${(gap_ms ?? 0) >= LONG_WAIT_MS ? "warning" : ""}`}
        title={at_ms === null ? undefined : `at ${duration(at_ms)}`}
      >
        {gap_ms !== null && `+${duration(gap_ms)}`}
      </span>
      <span class="bar">
        <span style={{ width: percent(Math.min(gap_ms ?? 0, longestWait), longestWait) }} />
      </span>
      <span class="kind">{kind}</span>
      <span class="content cut">
        {subject && <span class={preview ? "subject" : undefined}>{subject} </span>}
        {preview && <span class="preview">{preview}</span>}
      </span>
      <span class="flags">{flags.join(" ")}</span>
    </>
  );
}

/** Which of `count` rows are in view, and where. It scrolls to the selected one. */
function useWindow(count: number, selected: number | null, isLive: boolean) {
  const scroller = useFollowing(isLive && selected === null);
  const [{ scrollTop, clientHeight }, setView] = useState({ scrollTop: 0, clientHeight: 0 });
  const measure = useRef(() => {
    const { scrollTop = 0, clientHeight = 0 } = scroller.current ?? {};
    setView({ scrollTop, clientHeight });
  }).current;
  const height = Math.min(count * ROW_PX, TALLEST_PX);
  const scale = height < TALLEST_PX ? 1 : (count * ROW_PX - clientHeight) / (height - clientHeight);
  const top = scrollTop * scale;

  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (selected === null || !scroller.current) return;
    const [least, most] = [(selected + 2) * ROW_PX - scroller.current.clientHeight, (selected - 1) * ROW_PX];
    if (top < least || top > most) scroller.current.scrollTop = (top < least ? least : most) / scale;
    measure();
  }, [selected]);

  const first = Math.max(0, Math.floor(top / ROW_PX) - 8);
  const length = Math.min(count - first, Math.ceil(clientHeight / ROW_PX) + 16);
  const numbers = Array.from({ length }, (_, index) => first + index);
  return { scroller, measure, height, numbers, topOf: (number: number) => number * ROW_PX - top + scrollTop };
}
