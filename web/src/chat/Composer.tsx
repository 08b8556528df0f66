import { post, Refusal } from "../api";
import { FileButton } from "../parts/FileButton";
import { Icon, IconButton } from "../parts/Icon";
import { useFocus } from "../parts/useFocus";
import { useIsSettled } from "../parts/useIsSettled";
import { useKeys } from "../parts/useKeys";
import { attempt } from "../store";
import type { ChatView, Outgoing, OutgoingFile } from "../types";
import { useDraft } from "./draft";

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

export function Composer({ chat: { id, url, turns, awaits_reply } }: { chat: ChatView }) {
  const { text, files, setText, setFiles } = useDraft(url);
  const { is_open = false, is_canceled = false, approval } = turns.at(-1) ?? {};
  const isSettled = useIsSettled(is_open);
  // The button that began a turn or decided a call is gone, and took the focus with it.
  const box = useFocus<HTMLTextAreaElement>(`${turns.length} ${approval?.id ?? ""}`);
  const cancel = () => attempt(() => post(`chats/${id}/cancel`));
  useKeys({ Escape: is_open ? cancel : undefined });
  const submit = () => {
    // Enter can come before the last keys have been rendered.
    const text = box.current?.value ?? "";
    if (is_open || (text.trim() === "" && files.length === 0)) return;
    setText("");
    setFiles([]);
    const restore = (error: unknown) => {
      setText(box.current?.value || text);
      setFiles(files);
      throw error;
    };
    attempt(() => send(id, text, files).catch(restore));
  };
  const press = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit();
  };
  const takeFiles = (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop") setFiles([...files, ...event.dataTransfer.files]);
  };
  return (
    <div class="composer" onDragOver={takeFiles} onDrop={takeFiles}>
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
        isInactive={!isSettled || (is_open && is_canceled)}
      />
    </div>
  );
}
