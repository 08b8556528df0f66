/** Two runs side by side: is B worse than A, and why. */

import "./compare.css";
import { Empty, TroubleNote } from "../parts/Notice";
import { go } from "../route";
import type { ComparisonView, Line, RunSummary } from "../types";
import { useLoaded } from "../useLoaded";
import { Section } from "./Section";

export function Compare({ runs: all, ids }: { runs: RunSummary[]; ids: number[] }) {
  const runs = all.filter(({ outcome }) => outcome);
  const [first, second] = ids.map((id) => runs.find((run) => run.id === id));
  const a = first ?? runs.at(-2);
  const b = second ?? runs.findLast((run) => run !== a);
  if (!a || !b) {
    return (
      <Empty icon="compare" title="It takes two runs to compare">
        Drop two captures here, or send the same message to two agents.
      </Empty>
    );
  }
  return (
    <div class="compare">
      <header class="heading">
        <h1>Compare</h1>
        <Picker side="A" runs={runs} chosen={a} onChoose={(id) => go("compare", id, b.id)} />
        <Picker side="B" runs={runs} chosen={b} onChoose={(id) => go("compare", a.id, id)} />
        <button onClick={() => go("compare", b.id, a.id)}>Swap</button>
      </header>
      <Comparison a={a} b={b} />
    </div>
  );
}

function Picker(props: {
  side: string;
  runs: RunSummary[];
  chosen: RunSummary;
  onChoose: (id: number) => void;
}) {
  const { side, runs, chosen, onChoose } = props;
  return (
    <div class={`picker side-${side}`}>
      <span class="letter">{side}</span>
      <select
        aria-label={`Run ${side}`}
        value={chosen.id}
        onChange={(event) => onChoose(Number(event.currentTarget.value))}
      >
        {runs.map(({ id, label, message }) => (
          <option key={id} value={id}>
            {[label, message].filter(Boolean).join(" · ")}
          </option>
        ))}
      </select>
    </div>
  );
}

function Comparison({ a, b }: { a: RunSummary; b: RunSummary }) {
  const { value, trouble } = useLoaded<ComparisonView>(`runs/${a.id}/versus/${b.id}`, a.version + b.version);
  if (!value) return trouble && <TroubleNote trouble={trouble} />;
  return (
    <>
      <section class={`card judgement ${value.verdict.tone}`} aria-label="Verdict">
        <h2>{value.verdict.text}</h2>
        <ul>{value.reasons.map(reason)}</ul>
      </section>
      {value.sections.map((section) => (
        <Section key={section.title} section={section} />
      ))}
    </>
  );
}

function reason({ tone, text, quoted }: Line) {
  return (
    <li class={tone}>
      <span>{text}</span> {quoted}
    </li>
  );
}
