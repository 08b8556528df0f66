/** An agent's card, and what is wrong with it. */

import { Empty } from "../parts/Notice";
import { Panel } from "../parts/Panel";
import { Finding } from "../run/Findings";
import type { CardFinding, CardReport, FindingView, Skill } from "../types";

export function Card({ card, protocol }: { card: CardReport | null; protocol: string }) {
  if (!card) return <Empty title="This agent serves no card">It is spoken to in {protocol}.</Empty>;
  const facts = {
    version: card.agent_version ? [card.agent_version] : [],
    "spoken here": [protocol],
    endpoints: card.endpoints.map(({ url, binding, protocol }) => `${url} · ${binding} ${protocol ?? ""}`),
    credentials: card.credentials,
  };
  const validity = (
    <span class={`pill ${card.valid ? "good" : "bad"}`}>
      {card.valid ? "valid" : "invalid"} as A2A {card.protocol}
    </span>
  );
  return (
    <div class="sheet">
      <Panel title="Agent card" tools={validity}>
        <div class="body stack">
          <p>{card.description}</p>
          <div class="chips">
            {card.capabilities.map(({ type, description, enabled }) => (
              <span class={`tag ${enabled ? "good" : "quiet"}`} title={description}>
                {enabled ? type : `no ${type}`}
              </span>
            ))}
          </div>
          <dl class="facts">
            {Object.entries(facts).map(([name, values]) => [
              values.length > 0 && <dt>{name}</dt>,
              values.map((value) => <dd>{value}</dd>),
            ])}
          </dl>
        </div>
      </Panel>
      {card.findings.length > 0 && (
        <Panel title="Card findings" class="findings" note={card.findings.length}>
          {card.findings.map((finding) => (
            <Finding finding={laidOut(finding)} isOpen />
          ))}
        </Panel>
      )}
      <Panel title="Skills" note={card.skills.length}>
        {card.skills.map((skill) => (
          <SkillRow skill={skill} />
        ))}
      </Panel>
    </div>
  );
}

function laidOut({ field, fix, ...finding }: CardFinding): FindingView {
  const tone = ({ error: "bad", warning: "warning", note: "quiet" } as const)[finding.severity];
  const notes = Object.entries({ field, fix }).map(([name, text]) => ({ name, text }));
  return { ...finding, tone, notes, events: [], covered: [], excerpts: [], began_in: null };
}

function SkillRow({ skill: { id, name, description, tags } }: { skill: Skill }) {
  return (
    <div class="entry">
      <h3 class="chips">
        {name ?? id}
        {tags.map((tag) => (
          <span class="tag quiet">{tag}</span>
        ))}
      </h3>
      <p>{description}</p>
    </div>
  );
}
