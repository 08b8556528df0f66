import { post, Refusal, withQuery } from "../api";
import { go } from "../route";
import { attempt, complain } from "../store";
import type { Opened } from "../types";

/** Sends each file to be judged, and shows what came. One that cannot be read does not stop the rest. */
export function openCaptures(files: File[]): void {
  attempt(async () => {
    const runs: number[] = [];
    let report: number | null = null;
    for (const file of files) {
      try {
        const opened = await post<Opened>(withQuery("runs", { name: file.name }), file);
        if (opened.trouble) complain(opened.trouble);
        runs.push(...opened.runs.slice(0, 2));
        report = opened.report ?? report;
      } catch (error) {
        complain(Refusal.of(error));
      }
    }
    if (report !== null) go("report", report);
    else if (runs.length > 1) go("runs");
    else if (runs.length === 1) go("run", ...runs);
  });
}
