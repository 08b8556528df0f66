/** Tells the requests from the calls that they caused. */

import type { Outcome, RunSummary } from "../types";

/** The verdict on a run together with the calls that it caused. Null while it is under way. */
export const outcomeOf = ({ trace, outcome }: RunSummary): Outcome | null => trace?.outcome ?? outcome;

export const hasFailed = (run: RunSummary) => outcomeOf(run)?.tone === "bad";

/** It has failed, or has a warning. */
export const isFaulty = (run: RunSummary) => hasFailed(run) || outcomeOf(run)?.tone === "warning";

/** The runs that stand by themselves, and the inner calls that no request is known to have caused. */
export function sortOut(runs: RunSummary[]): { requests: RunSummary[]; unjoined: RunSummary[] } {
  const roots = runs.filter(({ parent }) => parent === null);
  const hasRequests = roots.some(({ is_inner }) => !is_inner);
  const isAside = (run: RunSummary) => hasRequests && run.is_inner && !run.trace && !isFaulty(run);
  return { requests: roots.filter((run) => !isAside(run)), unjoined: roots.filter(isAside) };
}

/** The run that began the trace of run `id`. */
export function rootOf(runs: RunSummary[], id: number | undefined): RunSummary | undefined {
  const run = runs.find((other) => other.id === id);
  return run && run.parent !== null ? rootOf(runs, run.parent) : run;
}
