import { useEffect, useRef } from "preact/hooks";

/** Focuses an element when it appears, and when `occasion` changes. `autofocus` works only once a page. */
export function useFocus<T extends HTMLElement>(occasion?: unknown) {
  const ref = useRef<T>(null);
  useEffect(() => ref.current?.focus({ preventScroll: true }), [occasion]);
  return ref;
}
