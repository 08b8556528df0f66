import { post, withQuery } from "../api";
import { go } from "../route";
import { attempt, complaint } from "../store";
import type { Opened } from "../types";

/** Sends each file to be judged, and shows the last. One that cannot be read does not stop the rest. */
export function openCaptures(files: File[]): void {
  for (const file of files) {
    attempt(async () => {
      const { runs, report, trouble } = await post<Opened>(withQuery("runs", { name: file.name }), file);
      if (trouble) complaint.value = trouble;
      if (report === null) go("run", ...runs.slice(0, 1));
      else go("report", report);
    });
  }
}
