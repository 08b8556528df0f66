import { useState } from "preact/hooks";
import { post, Refusal } from "../api";
import { FileButton } from "../parts/FileButton";
import { Icon, IconButton } from "../parts/Icon";
import { useFocus } from "../parts/useFocus";
import { attempt } from "../store";
import type { ChatView, Outgoing, OutgoingFile } from "../types";

const MAX_FILES_MIB = 32;

export async function send(chat: number, text: string, files: File[] = []): Promise<void> {
  if (files.reduce((size, file) => size + file.size, 0) > MAX_FILES_MIB * 2 ** 20) {
    throw new Refusal(
      `the files of one message may be ${MAX_FILES_MIB} MiB`,
      "attach fewer, or smaller ones",
    );
  }
  await post(`chats/${chat}/messages`, {
    text,
    files: await Promise.all(files.map(encoded)),
  } satisfies Outgoing);
}

function encoded(file: File): Promise<OutgoingFile> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, base64: (reader.result as string).split(",")[1] ?? "" });
    reader.onerror = () => reject(new Refusal(`cannot read ${file.name}`, "attach it again"));
    reader.readAsDataURL(file);
  });
}

export function Composer({ chat: { id, turns } }: { chat: ChatView }) {
  const [text, setText] = useState("");
  const [files, setFiles] = useState<File[]>([]);
  const { is_open, awaits_reply, approval } = turns.at(-1) ?? {};
  // The button that began a turn or decided a call is gone, and took the focus with it.
  const box = useFocus<HTMLTextAreaElement>(`${turns.length} ${approval?.id ?? ""}`);
  const cancel = () => attempt(() => post(`chats/${id}/cancel`));
  const submit = () => {
    if (is_open || (text.trim() === "" && files.length === 0)) return;
    setText("");
    setFiles([]);
    const restore = (error: unknown) => {
      setText((typed) => typed || text);
      setFiles(files);
      throw error;
    };
    attempt(() => send(id, text, files).catch(restore));
  };
  const press = (event: KeyboardEvent) => {
    if (event.key === "Escape" && is_open) cancel();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit();
  };
  return (
    <div class="composer">
      {files.length > 0 && (
        <div class="chips">
          {files.map((file) => (
            <button
              class="chip"
              title="Remove"
              onClick={() => setFiles(files.filter((other) => other !== file))}
            >
              <span class="cut">{file.name}</span> <Icon name="close" />
            </button>
          ))}
        </div>
      )}
      <FileButton
        class="square ghost"
        label="Attach files"
        onFiles={(added) => setFiles([...files, ...added])}
      >
        <Icon name="attach" />
      </FileButton>
      <textarea
        ref={box}
        rows={1}
        aria-label="Message"
        placeholder={awaits_reply ? "Reply to its question" : "Message"}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={press}
      />
      <IconButton
        class="primary round"
        icon={is_open ? "stop" : "send"}
        label={is_open ? "Cancel" : "Send"}
        onClick={is_open ? cancel : submit}
      />
    </div>
  );
}
