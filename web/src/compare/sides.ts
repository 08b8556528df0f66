/** What can be compared, and which pair is offered first. */

import { clock, counted } from "../format";
import { link } from "../route";
import { sortOut } from "../shell/requests";
import type { Overview, RunSummary } from "../types";

/** A finished run, or a whole file. */
export interface Side {
  id: number;
  name: string;
  /** Its runs, which are judged again when one of them changes. */
  runs: RunSummary[];
}

const finished = (runs: RunSummary[]) => runs.filter(({ outcome }) => outcome);

const named = (parts: (string | null)[], first?: RunSummary) =>
  [...parts, first?.started_ms && clock(first.started_ms)].filter(Boolean).join(" · ");

export function runSides({ runs }: Overview): Side[] {
  return finished(runs).map((run) => ({
    id: run.id,
    name: named([run.label, run.message], run),
    runs: [run],
  }));
}

export function fileSides({ files, runs }: Overview): Side[] {
  const byFile = new Map(files.map(({ id }): [number | null, RunSummary[]] => [id, []]));
  for (const run of finished(runs)) byFile.get(run.file)?.push(run);
  return files.map(({ id, label, runs: count }) => {
    const own = byFile.get(id) ?? [];
    return { id, name: named([label, counted(count, "run")], own[0]), runs: own };
  });
}

/** Sorts by start. Where a time is missing, what was opened first counts as older. */
const byAge = (one: RunSummary, other: RunSummary) =>
  (one.started_ms && other.started_ms && one.started_ms - other.started_ms) || one.id - other.id;

/** The comparison of `run` with the nearest of the others, and with one of the same message if there is one. */
export function pairWith(run: RunSummary, runs: RunSummary[]): string | undefined {
  const others = finished(sortOut(runs).requests)
    .filter(({ id }) => id !== run.id)
    .sort(byAge);
  const alike = others.filter(({ message }) => message === run.message);
  const candidates = alike.length > 0 ? alike : others;
  const older = candidates.findLast((other) => byAge(other, run) < 0);
  if (older) return link("compare", older.id, run.id);
  return candidates[0] && link("compare", run.id, candidates[0].id);
}

/** The comparison of the last two files. Those of the command line keep its order, as `compare` does. */
export function pairOfFiles({ files, runs }: Overview): string | undefined {
  const firstRuns = files.slice(-2).flatMap(({ id }) => runs.find(({ file }) => file === id) ?? []);
  const areNamed =
    files.slice(-2).every((file) => !file.is_in_a_folder) &&
    firstRuns.every(({ origin }) => origin.kind === "followed");
  const [a, b] = areNamed ? firstRuns : firstRuns.sort(byAge);
  return a?.file && b?.file ? link("compare-files", a.file, b.file) : undefined;
}

export function pairOfRuns({ runs }: Overview): string | undefined {
  const newest = finished(sortOut(runs).requests).sort(byAge).at(-1);
  return newest && pairWith(newest, runs);
}

/** Files that the user chose are compared whole. A folder has a file for each call. */
export function firstPair(overview: Overview): string | undefined {
  const files = overview.files.filter((file) => !file.is_in_a_folder);
  return pairOfFiles({ ...overview, files }) ?? pairOfRuns(overview);
}
