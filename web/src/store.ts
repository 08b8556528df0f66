/** What the server holds, kept current, and what last went wrong. */

import { signal } from "@preact/signals";
import { get, Refusal, withQuery } from "./api";
import type { Overview, Trouble } from "./types";

/** Changes that come faster than this are taken together. */
const FRAME_MS = 50;
const RETRY_MS = 2000;
const COMPLAINT_MS = 12_000;

export const overview = signal<Overview | null>(null);
export const outage = signal<Refusal | null>(null);
export const complaints = signal<Trouble[]>([]);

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
  complaints.value = [];
  action().catch((error: unknown) => complain(Refusal.of(error)));
}

/** Shows `trouble` for a while, beside any others. */
export function complain(trouble: Trouble): void {
  complaints.value = [...complaints.value, trouble];
  setTimeout(() => dismiss(trouble), COMPLAINT_MS * complaints.value.length);
}

export function dismiss(trouble: Trouble): void {
  complaints.value = complaints.value.filter((other) => other !== trouble);
}
