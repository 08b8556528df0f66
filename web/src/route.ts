/** Which view is open. It lives in the fragment, so Back and reload work. */

import { signal } from "@preact/signals";
import { takeToken } from "./api";

type View = "start" | "demo" | "latest" | "chat" | "runs" | "run" | "compare" | "compare-files" | "report";

const read = () => {
  const [view = "", ...ids] = location.hash.slice(2).split("/");
  return { view, ids: ids.map(Number) };
};

takeToken();
export const route = signal(read());

addEventListener("hashchange", () => {
  // A new launch has other runs under the same ids.
  if (takeToken()) location.reload();
  route.value = read();
});

export const link = (view: View, ...ids: number[]) => `#/${[view, ...ids].join("/")}`;

export function go(view: View, ...ids: number[]): void {
  location.hash = link(view, ...ids);
}
