/** Asks for the bearer token of a connected agent. */

import { useState } from "preact/hooks";
import { post } from "../api";
import { attempt } from "../store";
import type { ChatView, NewToken } from "../types";

export function Token({ chat: { id, is_refused }, onDone }: { chat: ChatView; onDone: () => void }) {
  const [token, setToken] = useState("");
  const change = (event: Event) => {
    event.preventDefault();
    setToken("");
    attempt(() => post(`chats/${id}/token`, { token } satisfies NewToken).then(onDone));
  };
  const press = (event: KeyboardEvent) => {
    if (event.key !== "Escape") return;
    // Anywhere else, Escape cancels the task.
    event.stopPropagation();
    onDone();
  };
  return (
    <form class={`token ${is_refused ? "bad" : "plain"}`} onSubmit={change} onKeyDown={press}>
      {is_refused && (
        <strong role="alert">The agent refuses this connection: its token is wrong or missing.</strong>
      )}
      <input
        type="password"
        autocomplete="off"
        aria-label="Bearer token"
        placeholder="Bearer token"
        value={token}
        onInput={(event) => setToken(event.currentTarget.value)}
      />
      <button class="primary">Use it</button>
    </form>
  );
}
