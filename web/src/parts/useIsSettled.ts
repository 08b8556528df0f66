import { useEffect, useState } from "preact/hooks";

/** Systems take two clicks within this time for a double click. */
const DOUBLE_CLICK_MS = 500;

/**
 * False for a moment after a button appears or gets another `meaning`. The second half of a double click
 * would otherwise press a button that the user has not seen.
 */
export function useIsSettled(meaning: unknown): boolean {
  const [settled, setSettled] = useState<{ meaning: unknown }>();
  useEffect(() => {
    setSettled(undefined);
    const timer = setTimeout(() => setSettled({ meaning }), DOUBLE_CLICK_MS);
    return () => clearTimeout(timer);
  }, [meaning]);
  return settled !== undefined && settled.meaning === meaning;
}
