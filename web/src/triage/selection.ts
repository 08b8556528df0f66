/** Which runs the table shows, and in what order. The choice outlasts a visit to a run. */

import { signal } from "@preact/signals";
import { outcomeOf, sortOut } from "../shell/requests";
import type { RunSummary } from "../types";

export const VERDICTS = ["failed", "warned", "passed", "other"] as const;
type Verdict = (typeof VERDICTS)[number];

export type Order = "verdict" | "started" | "took";

interface Selection {
  search: string;
  /** An empty filter lets every run through. */
  verdict: Verdict | "";
  rule: string;
  service: string;
  order: Order;
  isReversed: boolean;
  isGrouped: boolean;
}

export const NO_FILTERS = { search: "", verdict: "", rule: "", service: "" } as const;

export const selection = signal<Selection>({
  ...NO_FILTERS,
  order: "verdict",
  isReversed: false,
  isGrouped: false,
});

export function select(change: Partial<Selection>): void {
  selection.value = { ...selection.value, ...change };
}

export function verdictOf(run: RunSummary): Verdict {
  const verdicts = {
    bad: "failed",
    warning: "warned",
    good: "passed",
    quiet: "other",
    plain: "other",
  } as const;
  return verdicts[outcomeOf(run)?.tone ?? "plain"];
}

export const rulesOf = (run: RunSummary) => outcomeOf(run)?.rules ?? [];

export const servicesOf = ({ trace, service }: RunSummary) => trace?.services ?? (service ? [service] : []);

/** The lower a run's key, the higher it stands. */
const SORT_KEYS: Record<Order, (run: RunSummary) => number> = {
  verdict: (run) => VERDICTS.indexOf(verdictOf(run)),
  started: (run) => -(run.started_ms ?? 0),
  took: (run) => -(outcomeOf(run)?.total_ms ?? 0),
};

function matches(run: RunSummary, { search, verdict, rule, service }: Selection): boolean {
  const text = [run.label, run.message, outcomeOf(run)?.state, ...rulesOf(run), ...servicesOf(run)]
    .join(" ")
    .toLowerCase();
  return (
    search
      .toLowerCase()
      .split(/\s+/)
      .every((word) => text.includes(word)) &&
    (!verdict || verdictOf(run) === verdict) &&
    (!rule || rulesOf(run).includes(rule)) &&
    (!service || servicesOf(run).includes(service))
  );
}

/** The requests that pass the filters, in the chosen order. Of two that are equal, the newer is first. */
export function selected(runs: RunSummary[]): RunSummary[] {
  const { order, isReversed } = selection.value;
  const key = SORT_KEYS[order];
  const matching = sortOut(runs).requests.filter((run) => matches(run, selection.value));
  matching.sort((one, other) => key(one) - key(other) || other.id - one.id);
  return isReversed ? matching.reverse() : matching;
}

/** How many of `runs` have each name, the commonest first. */
export function tallied(
  runs: RunSummary[],
  namesOf: (run: RunSummary) => string[],
): [name: string, count: number][] {
  const counts = new Map<string, number>();
  for (const name of runs.flatMap(namesOf)) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort(([, one], [, other]) => other - one);
}
