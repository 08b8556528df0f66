import type { FindingView, RunDetail } from "../types";

/** What the panels of one run share. */
export interface Focus {
  detail: RunDetail;
  isLive: boolean;
  /** An event's number. 0 is the request. */
  selected: number | null;
  /** How many events had come at the moment that is shown. Null is the end. */
  after: number | null;
  /** The time of that moment, if the run has times. */
  atMs: number | null;
  select: (event: number) => void;
  /** A route of this run, at the version that `detail` is of. */
  path: (rest: string, query?: object) => string;
}

/** The tone of the worst finding that first shows at each event. */
export function faults({ findings }: RunDetail): Map<number, string> {
  return new Map(
    findings.toReversed().flatMap(({ events: [first], tone }) => (first ? [[first, tone]] : [])),
  );
}

/** Whether `event` shows or explains a finding, or brought a part of its text. */
export const leadsTo = ({ events, covered }: FindingView, event: number | null) =>
  event !== null && (events.includes(event) || covered.includes(event));

/** Like `faults`, and with every chunk of a faulty text. */
export function faultyChunks(detail: RunDetail): Map<number, string> {
  const chunks = detail.findings
    .toReversed()
    .flatMap(({ covered, tone }) => covered.map((event) => [event, tone] as const));
  return new Map([...chunks, ...faults(detail)]);
}

/** The event that a key moves to, in a list or along a slider. */
export function stepped(key: string, from: number, last: number): number | undefined {
  const steps = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, PageUp: -20, PageDown: 20 };
  const step = new Map(Object.entries({ ...steps, Home: -last, End: last })).get(key);
  return step === undefined ? undefined : Math.max(0, Math.min(last, from + step));
}
