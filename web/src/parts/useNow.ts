import { useEffect, useMemo, useReducer } from "preact/hooks";
import { overview } from "../store";

const TICK_MS = 100;

/** The server's clock, which goes on while a stream is silent. */
export function useNow(isTicking: boolean): number {
  const [, tick] = useReducer((count: number) => count + 1, 0);
  const told = overview.value?.now_ms ?? Date.now();
  const offset = useMemo(() => told - Date.now(), [told]);
  useEffect(() => {
    const timer = isTicking ? setInterval(tick, TICK_MS) : undefined;
    return () => clearInterval(timer);
  }, [isTicking]);
  return Date.now() + offset;
}
