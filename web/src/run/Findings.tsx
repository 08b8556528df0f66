import "./findings.css";
import { useState } from "preact/hooks";
import { Empty } from "../parts/Notice";
import { Panel } from "../parts/Panel";
import { link } from "../route";
import type { FindingView } from "../types";
import { type Focus, leadsTo } from "./focus";

export function Findings({ focus: { detail, selected, select, isLive } }: { focus: Focus }) {
  const { findings } = detail;
  // Not every finding has an event, and several may share one.
  const [chosen, setChosen] = useState<{ rule: string; at: number | null }>();
  const atEvent = findings.filter((finding) => leadsTo(finding, selected));
  const current = chosen?.at === selected ? chosen.rule : atEvent[0]?.rule;
  const choose = ({ rule, events: [first] }: FindingView) => {
    setChosen({ rule, at: first ?? selected });
    if (first !== undefined) select(first);
  };
  return (
    <Panel title="Findings" class="findings" note={findings.length || null}>
      <div class="body">
        {findings.map((finding) => (
          <Finding
            key={finding.rule}
            finding={finding}
            isOpen={finding.rule === current || findings.length === 1}
            isCurrent={finding.rule === current || atEvent.includes(finding)}
            onChoose={() => choose(finding)}
          />
        ))}
        {findings.length === 0 &&
          (isLive ? (
            <Empty icon="live" title="Still streaming">
              No fault so far.
            </Empty>
          ) : (
            <Empty icon="check" title="No rule found a fault" tone={detail.trouble ? "quiet" : "good"} />
          ))}
      </div>
    </Panel>
  );
}

interface Props {
  finding: FindingView;
  isOpen: boolean;
  isCurrent?: boolean;
  onChoose?: () => void;
}

export function Finding({ finding, isOpen, isCurrent = false, onChoose }: Props) {
  const { rule, severity, tone, message, count, events, excerpts, notes, began_in } = finding;
  const Heading = onChoose ? "button" : "div";
  return (
    <article class={`finding ${tone}`} aria-label={rule} aria-current={isCurrent}>
      <Heading class="what" aria-expanded={onChoose && isOpen} onClick={onChoose}>
        <span class="tag">{severity}</span>
        <code>{rule}</code>
        <small>
          {count > 1 && `${count} times, from `}
          {events.length > 0 && `event ${events[0] ?? ""}`}
        </small>
        <span class="message">{message}</span>
      </Heading>
      {isOpen && (
        <>
          {excerpts.map(({ before, marked, after, label }) => (
            <pre>
              {before}
              <mark>{marked}</mark>
              {after}
              <small>{label}</small>
            </pre>
          ))}
          <dl class="facts">
            {notes.map(({ name, text }) => (
              <>
                <dt>{name}</dt>
                <dd>
                  {name === "began in" && began_in !== null ? (
                    <a href={link("run", began_in)}>{text}</a>
                  ) : (
                    text.split("`").map((part, index) => (index % 2 ? <code>{part}</code> : part))
                  )}
                </dd>
              </>
            ))}
          </dl>
        </>
      )}
    </article>
  );
}
