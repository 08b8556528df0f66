/** A message, and the reply as far as it has come. */

import { useState } from "preact/hooks";
import { download, post } from "../api";
import { counted } from "../format";
import { Chips } from "../parts/Chips";
import { Icon } from "../parts/Icon";
import { Markdown } from "../parts/Markdown";
import { TroubleNote } from "../parts/Notice";
import { useIsSettled } from "../parts/useIsSettled";
import { Mark } from "../parts/Verdict";
import { attempt } from "../store";
import type { Attachment, Decision, RunSummary, TurnView, WaitingCall } from "../types";

interface Props {
  /** Of the chat. */
  path: string;
  index: number;
  turn: TurnView;
  runs: RunSummary[];
  shown?: number;
  onShow: (run: number) => void;
}

export function Turn({ path, index, turn, runs, shown, onShow }: Props) {
  const { answer, progress, status_message, approval, attachments, trouble, is_open, is_canceled } = turn;
  const isSilent =
    !is_open && !is_canceled && !answer && !status_message && !trouble && attachments.length === 0;
  return (
    <article class="turn">
      <div class="said">
        {turn.text}
        <Chips icon="file" names={turn.files} />
      </div>
      <div class="reply">
        <Chips icon="tool" names={turn.tools} />
        {is_open && !is_canceled && !answer && !approval && (
          <p class="progress">{progress || "Waiting for the agent"}</p>
        )}
        {answer && <Markdown text={answer} />}
        {status_message && <Markdown text={status_message} />}
        {is_open && is_canceled && <p class="progress">Canceling</p>}
        {isSilent && <p class="remark">No answer came.</p>}
        {attachments.map((attachment, number) => (
          <Attached attachment={attachment} path={`${path}/turns/${index}/attachments/${number}`} />
        ))}
        {approval && <Approval key={approval.id} call={approval} path={path} />}
        {turn.notices.map((notice) => (
          <p class="remark">{notice}</p>
        ))}
        {trouble && <TroubleNote trouble={trouble} />}
        <footer class="chips">
          {runs.map(({ id, outcome }) => (
            <button
              key={id}
              class="chip"
              title="Show this stream"
              aria-pressed={id === shown}
              onClick={() => onShow(id)}
            >
              <Mark outcome={outcome} /> {outcome?.tally ?? "streaming"}
            </button>
          ))}
          <small>{turn.state}</small>
        </footer>
      </div>
    </article>
  );
}

function Approval({ call, path }: { call: WaitingCall; path: string }) {
  const [isDeciding, setDeciding] = useState(false);
  const isInactive = !useIsSettled(call.id) || isDeciding;
  const decide = (approves: boolean) => {
    if (isInactive) return;
    setDeciding(true);
    const decision: Decision = { call: call.id, approves };
    attempt(() =>
      post(`${path}/decision`, decision).catch((error: unknown) => {
        setDeciding(false);
        throw error;
      }),
    );
  };
  return (
    <section class="approval" aria-label="Tool call">
      <p>
        The agent asks to run <code>{call.tool}</code>
      </p>
      {call.arguments && <pre>{call.arguments}</pre>}
      <div class="chips">
        <button class="primary" aria-disabled={isInactive} onClick={() => decide(true)}>
          Approve
        </button>
        <button aria-disabled={isInactive} onClick={() => decide(false)}>
          Deny
        </button>
      </div>
    </section>
  );
}

function Attached({ attachment, path }: { attachment: Attachment; path: string }) {
  if (attachment.kind === "text") return <pre class="command">{attachment.text}</pre>;
  const { name, size, url } = attachment;
  if (size === null) {
    return (
      <p class="remark">
        {name} {url ? `is at ${url}, which was not fetched` : "came with no content"}
      </p>
    );
  }
  return (
    <button class="chip" onClick={() => attempt(() => download(path, name))}>
      <Icon name="download" /> <span class="cut">{name}</span> <small>{counted(size, "byte")}</small>
    </button>
  );
}
