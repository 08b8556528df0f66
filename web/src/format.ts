/** Numbers for people. */

export function duration(ms: number): string {
  if (ms >= 1000) return `${Number((ms / 1000).toFixed(2))} s`;
  return `${ms < 10 ? Number(ms.toFixed(1)) : Math.floor(ms)} ms`;
}

export const grouped = (number: number) => number.toLocaleString("en");

export const counted = (count: number, noun: string) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A time since 1970, as the user's clock showed it. */
export const clock = (ms: number) =>
  new Date(ms).toLocaleString(undefined, { dateStyle: "short", timeStyle: "medium" });

export const percent = (part: number, whole: number) => `${whole > 0 ? (100 * part) / whole : 0}%`;

export const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(high, value));
