import type { ComponentChildren } from "preact";
import { counted, duration, grouped } from "../format";
import { FileButton } from "../parts/FileButton";
import { Icon, IconButton } from "../parts/Icon";
import { Mark } from "../parts/Verdict";
import { link, route } from "../route";
import type { Overview, RunSummary } from "../types";
import { openCaptures } from "./captures";
import { hasFailed, isFaulty, outcomeOf, rootOf, sortOut } from "./requests";
import { switchTheme } from "./theme";

/** How many runs are listed of those with a fault, and of the rest. The table has them all. */
const LISTED = 25;

export function Brand() {
  return (
    <a class="brand" href={link("start")}>
      <img src="icon.svg" alt="" />
      a2alab
    </a>
  );
}

export function Sidebar({ overview }: { overview: Overview }) {
  const { runs, reports, chats, folders, troubles, demo } = overview;
  const { requests, unjoined } = sortOut(runs);
  const { view, ids } = route.value;
  const current = view === "run" ? rootOf(runs, ids[0]) : undefined;
  const listed = (some: RunSummary[]) =>
    some
      .slice(-LISTED)
      .toReversed()
      .map((run) => <RunItem key={run.id} run={run} isCurrent={run === current} />);
  const failed = requests.filter(hasFailed).length;
  return (
    <nav class="sidebar" aria-label="Views">
      <header>
        <Brand />
        <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
      </header>
      {demo && (
        <Item href={link("demo")}>
          <Icon name="hop" /> Two agents
        </Item>
      )}
      {folders.length > 0 && (
        <Item href={link("latest")}>
          <Icon name="live" /> Latest traffic
        </Item>
      )}
      <Item href={link("runs")}>
        <Icon name="list" /> All runs
        <span class={`count tag ${failed > 0 ? "bad" : "quiet"}`}>
          {failed > 0 ? `${grouped(failed)} of ${grouped(requests.length)} failed` : grouped(requests.length)}
        </span>
      </Item>
      <Item href={link("compare")} isCurrent={view.startsWith("compare")}>
        <Icon name="compare" /> Compare
      </Item>
      {reports.map(({ id, label, tally }) => (
        <Item key={id} href={link("report", id)}>
          <Icon name="tool" />{" "}
          <span class="cut" title={tally}>
            {label}
          </span>
        </Item>
      ))}

      <h2>
        Agents
        <a class="button square ghost" href={link("start")} aria-label="Add an agent" title="Add an agent">
          <Icon name="plus" />
        </a>
      </h2>
      <div class="agents">
        {chats
          .toSorted((a, b) => a.name.localeCompare(b.name))
          .map((chat) => (
            <Item key={chat.id} href={link("chat", chat.id)}>
              <Icon name="agent" /> <span class="cut">{chat.name}</span>
            </Item>
          ))}
      </div>
      {chats.length === 0 && <p>None connected</p>}

      <h2>
        Runs
        <FileButton class="square ghost" label="Open captures" onFiles={openCaptures}>
          <Icon name="plus" />
        </FileButton>
      </h2>
      <div class="runs">
        {listed(requests.filter(isFaulty))}
        {listed(requests.filter((run) => !isFaulty(run)))}
        {unjoined.length > 0 && (
          <details>
            <summary>{counted(unjoined.length, "call")} in no trace</summary>
            {listed(unjoined)}
          </details>
        )}
        {runs.length === 0 && <p>None yet</p>}
        {troubles.map(({ message, help }) => (
          <p class="left-out" title={help}>
            {message}
          </p>
        ))}
      </div>
    </nav>
  );
}

function Item(props: { href: string; isCurrent?: boolean; children: ComponentChildren }) {
  const { href, children } = props;
  const { view, ids } = route.value;
  const isCurrent = props.isCurrent ?? (href === `#/${view}` || href === `#/${view}/${ids.join("/")}`);
  return (
    <a class="item" href={href} aria-current={isCurrent && "page"}>
      {children}
    </a>
  );
}

function RunItem({ run, isCurrent }: { run: RunSummary; isCurrent: boolean }) {
  const { id, label, origin, message, trace } = run;
  const outcome = outcomeOf(run);
  const total = outcome?.total_ms ?? null;
  return (
    <Item href={link("run", id)} isCurrent={isCurrent}>
      <Mark outcome={outcome} />
      <span class="lines" title={label}>
        <span class="cut" data-origin={origin.kind}>
          <bdi>{origin.kind === "hop" ? `Hop to ${label}` : label}</bdi>
        </span>
        <small>{total !== null && duration(total)}</small>
        <small class="cut">
          {trace && `${counted(trace.calls, "call")} · `}
          {message ?? outcome?.tally}
        </small>
      </span>
    </Item>
  );
}
