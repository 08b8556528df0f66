import { useEffect, useRef } from "preact/hooks";

/** Acts on keys that are pressed anywhere on the page. A letter that is typed into a field is left alone. */
export function useKeys(actions: Record<string, (() => void) | undefined>): void {
  const latest = useRef(actions);
  latest.current = actions;
  useEffect(() => {
    const press = (event: KeyboardEvent) => {
      const isInField = event.target instanceof Element && event.target.matches("input, textarea, select");
      const isTyped = isInField && event.key.length === 1;
      const action = latest.current[event.key];
      if (!action || isTyped || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
}
