import { useState } from "preact/hooks";
import { clock, counted, duration, grouped } from "../format";
import { Mark } from "../parts/Verdict";
import { link } from "../route";
import { outcomeOf } from "../shell/requests";
import type { RunSummary } from "../types";
import { type Order, rulesOf, select, selection, tallied } from "./selection";

/** How many rows of a group are drawn at first, and how many more on each press. */
const PAGE = 200;
const COLUMNS = 5;

export function RunTable({ runs }: { runs: RunSummary[] }) {
  const withoutRule = runs.filter((run) => rulesOf(run).length === 0);
  return (
    <div class="card">
      <table aria-label="Runs">
        <thead>
          <tr>
            <Sorter order="verdict" name="Verdict" />
            <th scope="col">Run</th>
            <th scope="col" class="rules">
              Rules
            </th>
            <Sorter order="started" name="Started" />
            <Sorter order="took" name="Took" />
          </tr>
        </thead>
        {selection.value.isGrouped ? (
          <>
            {tallied(runs, rulesOf).map(([rule]) => (
              <Group key={rule} name={rule} runs={runs.filter((run) => rulesOf(run).includes(rule))} />
            ))}
            {withoutRule.length > 0 && <Group name="no rule" runs={withoutRule} />}
          </>
        ) : (
          <Group runs={runs} />
        )}
      </table>
    </div>
  );
}

function Sorter({ order, name }: { order: Order; name: string }) {
  const { order: chosen, isReversed } = selection.value;
  const direction = isReversed ? "ascending" : "descending";
  return (
    <th scope="col" class={order} aria-sort={order === chosen ? direction : undefined}>
      <button class="link" onClick={() => select({ order, isReversed: order === chosen && !isReversed })}>
        {name}
      </button>
    </th>
  );
}

function Group({ name, runs }: { name?: string; runs: RunSummary[] }) {
  const [limit, setLimit] = useState(PAGE);
  return (
    <tbody>
      {name && (
        <tr>
          <th scope="rowgroup" colSpan={COLUMNS}>
            <code>{name}</code> <small>{counted(runs.length, "run")}</small>
          </th>
        </tr>
      )}
      {runs.slice(0, limit).map((run) => (
        <Row key={run.id} run={run} />
      ))}
      {runs.length > limit && (
        <tr>
          <td colSpan={COLUMNS}>
            <button class="link" onClick={() => setLimit(limit + PAGE)}>
              Show more of the other {grouped(runs.length - limit)}
            </button>
          </td>
        </tr>
      )}
    </tbody>
  );
}

function Row({ run }: { run: RunSummary }) {
  const { id, label, message, service, trace, started_ms } = run;
  const outcome = outcomeOf(run);
  const total = outcome?.total_ms ?? null;
  const source = [service, trace && counted(trace.calls, "call"), label].filter(Boolean).join(" · ");
  return (
    <tr>
      <td class="verdict">
        <span>
          <Mark outcome={outcome} /> <span aria-hidden="true">{outcome?.word ?? "live"}</span>
        </span>
      </td>
      <td>
        <a href={link("run", id)} title={label}>
          <span class="cut">{message ?? source}</span>
          {message !== null && <small class="cut">{source}</small>}
        </a>
      </td>
      <td class={`rules ${outcome?.tone ?? ""}`}>
        {rulesOf(run).map((rule) => (
          <code>{rule} </code>
        ))}
      </td>
      <td class="started">{started_ms !== null && clock(started_ms)}</td>
      <td class="took">{total !== null && duration(total)}</td>
    </tr>
  );
}
