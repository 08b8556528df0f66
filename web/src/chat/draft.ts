/** What the user has written and attached but not sent. The browser keeps it, by the agent's address. */

import * as stored from "idb-keyval";
import { useEffect, useState } from "preact/hooks";

export interface Draft {
  text: string;
  files: File[];
  setText: (text: string) => void;
  setFiles: (files: File[]) => void;
}

/** A browser that refuses to store something must not keep the user from writing. */
const ignore = () => undefined;

export function useDraft(address: string): Draft {
  const key = `a2alab-draft ${address}`;
  // The text is stored at once, so that a reload just after a key loses nothing.
  const [text, showText] = useState(() => localStorage.getItem(key) ?? "");
  const [files, showFiles] = useState<File[]>([]);
  useEffect(() => {
    stored
      .get<File[]>(key)
      .then((kept = []) => showFiles((added) => (added.length > 0 ? added : kept)), ignore);
  }, [key]);
  return {
    text,
    files,
    setText(text) {
      showText(text);
      localStorage.removeItem(key);
      if (text !== "") localStorage.setItem(key, text);
    },
    setFiles(files) {
      showFiles(files);
      (files.length > 0 ? stored.set(key, files) : stored.del(key)).catch(ignore);
    },
  };
}
