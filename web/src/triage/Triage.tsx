/** Every request in one table, for finding those that went wrong. */

import "./triage.css";
import { counted, grouped } from "../format";
import { Empty } from "../parts/Notice";
import { useKeys } from "../parts/useKeys";
import { go, route } from "../route";
import { isFaulty, rootOf, sortOut } from "../shell/requests";
import type { RunSummary } from "../types";
import { RunTable } from "./RunTable";
import {
  NO_FILTERS,
  rulesOf,
  select,
  selected,
  selection,
  servicesOf,
  tallied,
  verdictOf,
  VERDICTS,
} from "./selection";

export function Triage({ runs }: { runs: RunSummary[] }) {
  const { requests } = sortOut(runs);
  const { search, rule, service, isGrouped } = selection.value;
  const shown = selected(runs);
  if (requests.length === 0) {
    return (
      <Empty icon="list" title="No runs yet">
        Send a message to an agent, or drop a capture here.
      </Empty>
    );
  }
  return (
    <div class="triage">
      <header class="heading">
        <div>
          <h1>All runs</h1>
          <p>
            <kbd>n</kbd> opens the next run with a fault, and <kbd>p</kbd> the one before.
          </p>
        </div>
        <Counts requests={requests} />
      </header>
      <div class="filters">
        <input
          type="search"
          aria-label="Search"
          placeholder="Search messages, files and rules"
          value={search}
          onInput={(event) => select({ search: event.currentTarget.value })}
        />
        <Filter
          label="Rule"
          chosen={rule}
          counts={tallied(requests, rulesOf)}
          onChoose={(rule) => select({ rule })}
        />
        <Filter
          label="Service"
          chosen={service}
          counts={tallied(requests, servicesOf)}
          onChoose={(service) => select({ service })}
        />
        <button class="chip" aria-pressed={isGrouped} onClick={() => select({ isGrouped: !isGrouped })}>
          Group by rule
        </button>
      </div>
      {shown.length > 0 ? (
        <RunTable runs={shown} />
      ) : (
        <Empty title={`None of the ${counted(requests.length, "run")} matches`}>
          <button class="link" onClick={() => select(NO_FILTERS)}>
            Clear the filters
          </button>
        </Empty>
      )}
    </div>
  );
}

/** The number of runs with each verdict. A press on one shows only those. */
function Counts({ requests }: { requests: RunSummary[] }) {
  const chosen = selection.value.verdict;
  return (
    <div class="chips" role="group" aria-label="Verdict">
      <button class="chip" aria-pressed={chosen === ""} onClick={() => select({ verdict: "" })}>
        <b>{grouped(requests.length)}</b> in all
      </button>
      {VERDICTS.map((verdict) => {
        const count = requests.filter((run) => verdictOf(run) === verdict).length;
        return (
          (count > 0 || verdict === "failed" || verdict === chosen) && (
            <button
              key={verdict}
              class="chip"
              aria-pressed={verdict === chosen}
              onClick={() => select({ verdict: verdict === chosen ? "" : verdict })}
            >
              <b>{grouped(count)}</b> {verdict}
            </button>
          )
        );
      })}
    </div>
  );
}

interface FilterProps {
  label: string;
  chosen: string;
  counts: [name: string, count: number][];
  onChoose: (name: string) => void;
}

function Filter({ label, chosen, counts, onChoose }: FilterProps) {
  return (
    (counts.length > 0 || chosen !== "") && (
      <select aria-label={label} value={chosen} onChange={(event) => onChoose(event.currentTarget.value)}>
        <option value="">Any {label.toLowerCase()}</option>
        {counts.map(([name, count]) => (
          <option key={name} value={name}>
            {name} ({grouped(count)})
          </option>
        ))}
      </select>
    )
  );
}

/** Steps through the runs with a fault, in the table's order. */
export function useFailureKeys(runs: RunSummary[]): void {
  const step = (direction: 1 | -1) => {
    const { view, ids } = route.value;
    const faulty = selected(runs).filter(isFaulty);
    const current = view === "run" ? rootOf(runs, ids[0]) : undefined;
    const index = faulty.findIndex((run) => run === current);
    const next = faulty.at(index < 0 ? 0 : (index + direction) % faulty.length);
    if (next) go("run", next.id);
  };
  useKeys({ n: () => step(1), p: () => step(-1) });
}
