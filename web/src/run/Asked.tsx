/** What a model or a tool server was asked. */

import "./asked.css";
import { counted } from "../format";
import { Chips } from "../parts/Chips";
import { Panel } from "../parts/Panel";
import type { AskedView } from "../types";

export function Asked({ asked: { summary, tools, system, earlier, messages } }: { asked: AskedView }) {
  return (
    <Panel title="Request" class="asked" note={summary}>
      {(system !== null || messages.length > 0) && (
        <div class="body" tabIndex={0}>
          <dl class="facts">
            {tools.length > 0 && (
              <>
                <dt>tools</dt>
                <dd>
                  <Chips icon="tool" names={tools} />
                </dd>
              </>
            )}
            {system !== null && <Said title="system" text={system} />}
            {earlier > 0 && <dd class="remark">{counted(earlier, "earlier message")} left out</dd>}
            {messages.map((message) => (
              <Said {...message} />
            ))}
          </dl>
        </div>
      )}
    </Panel>
  );
}

function Said({ title, text }: { title: string; text: string }) {
  return (
    <>
      <dt>{title}</dt>
      <dd>{text}</dd>
    </>
  );
}
