/** What the server holds, kept current, and what last went wrong. */

import { signal } from "@preact/signals";
import { get, Refusal, withQuery } from "./api";
import type { Overview, Trouble } from "./types";

/** Changes that come faster than this are taken together. */
const FRAME_MS = 50;
const RETRY_MS = 2000;

export const overview = signal<Overview | null>(null);
export const outage = signal<Refusal | null>(null);
export const complaint = signal<Trouble | null>(null);

export async function followServer(): Promise<never> {
  for (;;) {
    try {
      const revision = outage.value ? null : overview.value?.revision;
      overview.value = await get<Overview>(withQuery("overview", { revision }));
      outage.value = null;
    } catch (error) {
      outage.value = Refusal.of(error);
    }
    await new Promise((resolve) => setTimeout(resolve, outage.value ? RETRY_MS : FRAME_MS));
    // A browser has only a few connections to a server, and each tab that waits holds one.
    if (document.hidden)
      await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/** Runs what the user asked for, and tells them if it fails. */
export function attempt(action: () => Promise<unknown>): void {
  complaint.value = null;
  action().catch((error: unknown) => (complaint.value = Refusal.of(error)));
}
