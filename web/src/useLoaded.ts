import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, Refusal } from "./api";

export interface Loaded<T> {
  value?: T;
  trouble?: Refusal;
  /** What is shown was loaded for an earlier path. */
  isStale: boolean;
}

/**
 * Loads `path`, and again when it or `revision` changes. There is one request at a time and the last value
 * stays meanwhile, so a scrubber or a fast stream never floods the server or blanks the view.
 */
export function useLoaded<T>(path: string, revision?: unknown): Loaded<T> {
  const [loaded, setLoaded] = useState<{ path?: string; value?: T; trouble?: Refusal }>({});
  const queue = useRef({ isBusy: false, next: [] as string[] }).current;

  async function drain() {
    queue.isBusy = true;
    for (let path; (path = queue.next.pop());) {
      try {
        setLoaded({ path, value: await get<T>(path) });
      } catch (error) {
        setLoaded({ path, trouble: Refusal.of(error) });
      }
    }
    queue.isBusy = false;
  }

  useLayoutEffect(() => {
    queue.next = [path];
    if (!queue.isBusy) void drain();
  }, [path, revision]);
  return { ...loaded, isStale: loaded.path !== path };
}
