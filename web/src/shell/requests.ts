/** Tells the requests from the calls that they caused. */

import type { RunSummary } from "../types";

/** The runs that stand by themselves, and the inner calls that no request is known to have caused. */
export function sortOut(runs: RunSummary[]): { requests: RunSummary[]; unjoined: RunSummary[] } {
  const roots = runs.filter(({ parent }) => parent === null);
  const hasRequests = roots.some(({ is_inner }) => !is_inner);
  const isAside = ({ is_inner, trace, outcome }: RunSummary) =>
    hasRequests && is_inner && !trace && outcome?.tone !== "bad" && outcome?.tone !== "warning";
  return { requests: roots.filter((run) => !isAside(run)), unjoined: roots.filter(isAside) };
}

/** The run that began the trace of run `id`. */
export function rootOf(runs: RunSummary[], id: number | undefined): RunSummary | undefined {
  const run = runs.find((other) => other.id === id);
  return run && run.parent !== null ? rootOf(runs, run.parent) : run;
}
