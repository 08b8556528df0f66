/** The ways in: an agent, a capture, or a proxy. */

import "./start.css";
import { useState } from "preact/hooks";
import { post, Refusal } from "../api";
import { FileButton } from "../parts/FileButton";
import { Icon } from "../parts/Icon";
import { TroubleNote } from "../parts/Notice";
import { useFocus } from "../parts/useFocus";
import { go } from "../route";
import type { Connection } from "../types";
import { openCaptures } from "./captures";

export function Start() {
  return (
    <div class="start">
      <h1>See what people really get from your agent</h1>
      <p>Every word of the answer, traced to the event, the moment and the bytes that brought it.</p>
      <Connect />
      <section class="card">
        <h2>
          <Icon name="file" /> Open a capture
        </h2>
        <p>Or a HAR file, or curl’s output. Drop it anywhere.</p>
        <FileButton label="Choose files" onFiles={openCaptures}>
          Choose files
        </FileButton>
      </section>
      <section class="card">
        <h2>
          <Icon name="live" /> Watch your own client
        </h2>
        <p>Point it at the proxy, and follow its folder.</p>
        <pre class="command">{"a2alab proxy 8000 --save runs\na2alab ui runs"}</pre>
      </section>
      <footer>
        No agent at hand? <code>a2alab demo --ui</code> runs two, and <code>a2alab mock --fault stall</code> a
        faulty one.
      </footer>
    </div>
  );
}

function Connect() {
  const [connection, setConnection] = useState<Connection>({ address: "", token: "" });
  const [progress, setProgress] = useState<"connecting" | Refusal>();
  const connect = (event: Event) => {
    event.preventDefault();
    setProgress("connecting");
    post<number>("chats", connection).then(
      (id) => go("chat", id),
      (error: unknown) => setProgress(Refusal.of(error)),
    );
  };
  return (
    <form class="card" onSubmit={connect}>
      <h2>
        <Icon name="agent" /> Talk to an agent
      </h2>
      <label>
        Address
        <input
          required
          ref={useFocus<HTMLInputElement>()}
          spellcheck={false}
          placeholder="8000, host:port or a URL"
          value={connection.address}
          onInput={(event) => setConnection({ ...connection, address: event.currentTarget.value })}
        />
      </label>
      <label>
        Bearer token
        <input
          type="password"
          autocomplete="off"
          placeholder="if it needs one"
          onInput={(event) => setConnection({ ...connection, token: event.currentTarget.value })}
        />
      </label>
      <button class="primary" disabled={progress === "connecting"}>
        Connect
      </button>
      {progress instanceof Refusal && <TroubleNote trouble={progress} />}
    </form>
  );
}
