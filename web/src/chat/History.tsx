/** The conversation as the agent holds it, which need not be what was streamed. */

import { download, post } from "../api";
import { Empty, TroubleNote } from "../parts/Notice";
import { Panel } from "../parts/Panel";
import { attempt } from "../store";
import type { ChatView, History as Held, Reset } from "../types";
import { useLoaded } from "../useLoaded";

export function History({ chat: { id, turns, can_forget } }: { chat: ChatView }) {
  const finished = turns.filter((turn) => !turn.is_open).length;
  const { value: history, trouble } = useLoaded<Held>(`chats/${id}/history`, finished);
  const save = () => attempt(() => download(`chats/${id}/export`, "conversation.json"));
  const reset = () => {
    if (!confirm("Make the agent forget this conversation?")) return;
    attempt(() => post(`chats/${id}/reset`, { forgets: true } satisfies Reset));
  };
  const tools = history && history.messages.length > 0 && (
    <>
      <button onClick={save}>Export</button>
      {can_forget && <button onClick={reset}>Reset</button>}
    </>
  );
  return (
    <div class="sheet">
      {trouble && <TroubleNote trouble={trouble} />}
      {history && (
        <Panel title="History" note="as the agent holds it" tools={tools}>
          {history.messages.map(({ role, content }) => (
            <div class="entry">
              <h3>{role}</h3>
              <p>{content}</p>
            </div>
          ))}
          {history.messages.length === 0 && <Empty title="The agent holds nothing of this conversation" />}
        </Panel>
      )}
    </div>
  );
}
