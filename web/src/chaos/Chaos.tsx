/** A report of `chaos`: for each case, a grid of calls by faults, and the chosen trial beside it. */

import "./chaos.css";
import { useState } from "preact/hooks";
import { TroubleNote } from "../parts/Notice";
import type { ChaosView, GridView, ReportSummary, Tone, TrialView } from "../types";
import { useLoaded } from "../useLoaded";

/** Marks that tell the tones apart without colour. */
const MARKS: Record<Tone, string> = { good: "✓", bad: "✕", warning: "!", quiet: "–", plain: "–" };

export function Chaos({ report, revision }: { report: ReportSummary; revision: number }) {
  const { value, trouble } = useLoaded<ChaosView>(`reports/${report.id}`, revision);
  if (!value) return trouble && <TroubleNote trouble={trouble} />;
  return (
    <div class="chaos">
      <header class="heading">
        <div>
          <h1>Chaos</h1>
          <p>{report.label}</p>
        </div>
      </header>
      <section class={`card judgement ${value.passed ? "good" : "bad"}`} aria-label="Verdict">
        <h2>{value.passed ? "Passed" : "Failed"}</h2>
        <p>{value.tally}</p>
        {value.notes.map((note) => (
          <p class="remark">{note}</p>
        ))}
      </section>
      {value.grids.map((grid) => (
        <Case key={`${grid.suite} ${grid.case}`} grid={grid} />
      ))}
    </div>
  );
}

function Case({ grid }: { grid: GridView }) {
  const [title, choose] = useState<string>();
  const trials = grid.rows.flatMap((row) => row.cells).filter((trial) => trial !== null);
  const first = (tone: Tone) => trials.find((trial) => trial.tone === tone);
  const chosen =
    trials.find((trial) => trial.title === title) ?? first("bad") ?? first("warning") ?? trials[0];
  return (
    <section class="panel" aria-label={grid.case}>
      <header>
        <h2>
          <bdi>{grid.case}</bdi>
        </h2>
        <span class="note cut">{grid.suite}</span>
      </header>
      {grid.failure !== null && <pre class="untried">This case was not tried: {grid.failure}</pre>}
      {chosen && (
        <div class="trials">
          <div class="grid">
            <Grid grid={grid} chosen={chosen} onChoose={choose} />
          </div>
          <Trial trial={chosen} />
        </div>
      )}
    </section>
  );
}

function Grid(props: { grid: GridView; chosen: TrialView; onChoose: (title: string) => void }) {
  const { grid, chosen, onChoose } = props;
  const cell = (trial: TrialView) => (
    <button
      class={trial.tone}
      aria-pressed={trial === chosen}
      aria-label={`${trial.title}: ${trial.outcome}`}
      onClick={() => onChoose(trial.title)}
    >
      <b>{MARKS[trial.tone]}</b> {trial.outcome}
    </button>
  );
  return (
    <table>
      <thead>
        <tr>
          <th scope="col">Fault</th>
          {grid.calls.map(({ label, caller, asked }) => (
            <th scope="col" title={asked}>
              {label}
              <small>from {caller}</small>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {grid.rows.map(({ fault, described, cells }) => (
          <tr>
            <th scope="row" title={described}>
              {fault}
            </th>
            {cells.map((trial) => (
              <td>{trial && cell(trial)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Trial({ trial }: { trial: TrialView }) {
  return (
    <article class={`trial ${trial.tone}`} aria-label="Trial" aria-live="polite">
      <h3>
        {trial.outcome}, with {trial.title}
      </h3>
      <p>{trial.detail}</p>
      <dl>
        {trial.facts.map(({ label, text }) => (
          <>
            <dt>{label}</dt>
            <dd>{label === "repeat" || label === "capture" ? <pre class="command">{text}</pre> : text}</dd>
          </>
        ))}
      </dl>
    </article>
  );
}
