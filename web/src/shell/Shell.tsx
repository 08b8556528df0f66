/** The frame around every view. */

import "./shell.css";
import { useEffect, useState } from "preact/hooks";
import { Icon, IconButton } from "../parts/Icon";
import { Empty, TroubleNote } from "../parts/Notice";
import { route } from "../route";
import { complaints, dismiss, outage, overview } from "../store";
import { openCaptures } from "./captures";
import { Brand, Sidebar } from "./Sidebar";
import { useOpeningView, View } from "./View";

export function Shell() {
  const [isMenuOpen, setMenuOpen] = useState(false);
  const isDragging = useDroppedFiles(openCaptures);
  useEffect(() => setMenuOpen(false), [route.value]);
  useOpeningView(overview.value);

  if (outage.value?.status === 401) {
    return (
      <Empty icon="lock" title="This page needs the token of its launch">
        Open the whole address that a2alab printed after <code>listening on</code>.
      </Empty>
    );
  }
  return (
    <div class="shell" data-menu={isMenuOpen}>
      <button class="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to content
      </button>
      <header class="topbar">
        <IconButton
          icon={isMenuOpen ? "close" : "menu"}
          label="Menu"
          onClick={() => setMenuOpen(!isMenuOpen)}
        />
        <Brand />
      </header>
      {overview.value && <Sidebar overview={overview.value} />}
      <main tabIndex={-1}>{overview.value && <View overview={overview.value} />}</main>
      <div class="troubles">
        {outage.value && <TroubleNote trouble={outage.value} />}
        {complaints.value.map((trouble) => (
          <TroubleNote trouble={trouble}>
            <IconButton icon="close" label="Dismiss" onClick={() => dismiss(trouble)} />
          </TroubleNote>
        ))}
      </div>
      {isDragging && (
        <div class="drop">
          <Icon name="file" />
          Drop a capture to open it
        </div>
      )}
    </div>
  );
}

/** Says whether files are being dragged over the page. A part that takes files itself has prevented the default. */
function useDroppedFiles(onFiles: (files: File[]) => void): boolean {
  const [isDragging, setDragging] = useState(false);
  useEffect(() => {
    const handle = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      if (event.defaultPrevented) {
        setDragging(false);
        return;
      }
      event.preventDefault();
      setDragging(event.type === "dragover" || (event.type === "dragleave" && event.relatedTarget !== null));
      if (event.type === "drop") onFiles([...event.dataTransfer.files]);
    };
    const listening = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      addEventListener(type, handle, { signal: listening.signal });
    }
    return () => listening.abort();
  }, [onFiles]);
  return isDragging;
}
