import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_PX = 48;

/** Keeps a scrolling element at its end as it grows, unless the user has scrolled away from there. */
export function useFollowing(isGrowing = true) {
  const ref = useRef<HTMLDivElement>(null);
  const height = useRef(0);
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const wasAtEnd = element.scrollTop + element.clientHeight >= height.current - NEAR_PX;
    if (isGrowing && wasAtEnd && element.scrollHeight !== height.current)
      element.scrollTop = element.scrollHeight;
    height.current = element.scrollHeight;
  });
  return ref;
}
