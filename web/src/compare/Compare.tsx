/** Two runs or two files side by side: is B worse than A, and why. */

import "./compare.css";
import { useLayoutEffect } from "preact/hooks";
import { Empty, TroubleNote } from "../parts/Notice";
import { Tabs } from "../parts/Tabs";
import { go, link } from "../route";
import type { ComparisonView, Line, MessageComparison, Overview } from "../types";
import { useLoaded } from "../useLoaded";
import { Section } from "./Section";
import { fileSides, firstPair, pairOfFiles, pairOfRuns, runSides, type Side } from "./sides";

interface Props {
  overview: Overview;
  view: "compare" | "compare-files";
  ids: number[];
}

export function Compare({ overview, view, ids }: Props) {
  // The pair goes into the address, so that it stays when other runs come.
  const offered = ids.length === 0 ? firstPair(overview) : undefined;
  useLayoutEffect(() => {
    if (offered) location.replace(offered);
  }, [offered]);
  if (ids.length === 0) {
    return (
      !offered && (
        <Empty icon="compare" title="It takes two runs to compare">
          Drop two captures here, or send the same message to two agents.
        </Empty>
      )
    );
  }

  const kind = view === "compare" ? "Run" : "File";
  const sides = kind === "Run" ? runSides(overview) : fileSides(overview);
  const [a, b] = ids.map((id) => sides.find((side) => side.id === id));
  if (!a || !b) {
    return (
      <Empty icon="compare" title={`${kind} ${a ? "B" : "A"} is not open`}>
        It was closed, or has not finished. <a href={link("compare")}>Compare others</a>.
      </Empty>
    );
  }
  const pairs = { Runs: pairOfRuns(overview), Files: pairOfFiles(overview) };
  const path = `${kind === "Run" ? "runs" : "files"}/${a.id}/versus/${b.id}`;
  return (
    <div class="compare">
      <header class="heading">
        <h1>Compare</h1>
        {pairs.Files && (
          <Tabs
            label="Compare"
            options={["Files", "Runs"]}
            chosen={`${kind}s`}
            onChoose={(name) => (location.hash = pairs[name] ?? location.hash)}
          />
        )}
        <Picker label={kind} letter="A" sides={sides} chosen={a} onChoose={(id) => go(view, id, b.id)} />
        <Picker label={kind} letter="B" sides={sides} chosen={b} onChoose={(id) => go(view, a.id, id)} />
        <button onClick={() => go(view, b.id, a.id)}>Swap</button>
      </header>
      <Comparison
        key={path}
        path={path}
        revision={[...a.runs, ...b.runs].map(({ version }) => version).join()}
      />
    </div>
  );
}

interface PickerProps {
  label: string;
  letter: string;
  sides: Side[];
  chosen: Side;
  onChoose: (id: number) => void;
}

function Picker({ label, letter, sides, chosen, onChoose }: PickerProps) {
  return (
    <div class={`picker side-${letter}`}>
      <span class="letter">{letter}</span>
      <select
        aria-label={`${label} ${letter}`}
        value={chosen.id}
        onChange={(event) => onChoose(Number(event.currentTarget.value))}
      >
        {sides.map(({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </select>
    </div>
  );
}

function Comparison({ path, revision }: { path: string; revision: string }) {
  const { value, trouble } = useLoaded<ComparisonView>(path, revision);
  if (!value) return trouble && <TroubleNote trouble={trouble} />;
  const { verdict, notes, messages } = value;
  const only = messages.length === 1 ? messages[0] : undefined;
  return (
    <>
      <section class={`card judgement ${verdict.tone}`} aria-label="Verdict">
        <h2>{verdict.text}</h2>
        <ul>
          {only?.reasons.map(reason)}
          {notes.map((text) => reason({ tone: "quiet", text, quoted: null }))}
        </ul>
      </section>
      {only
        ? only.sections.map((section) => <Section key={section.title} section={section} />)
        : messages.map((compared, index) => <Message compared={compared} isOpen={index === 0} />)}
    </>
  );
}

function Message({ compared, isOpen }: { compared: MessageComparison; isOpen: boolean }) {
  const { message, verdict, reasons, sections } = compared;
  return (
    <details class="panel of-message" open={isOpen} aria-label={message ?? undefined}>
      <summary>
        <span class={`tag ${verdict.tone}`}>{verdict.text}</span>
        <h2 class="cut">{message}</h2>
      </summary>
      <div class="compare">
        <ul class="judgement">{reasons.map(reason)}</ul>
        {sections.map((section) => (
          <Section key={section.title} section={section} />
        ))}
      </div>
    </details>
  );
}

function reason({ tone, text, quoted }: Line) {
  return (
    <li class={tone}>
      <span>{text}</span> {quoted}
    </li>
  );
}
