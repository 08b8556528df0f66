/** Chooses the view that the route names. */

import { useLayoutEffect } from "preact/hooks";
import { Chaos } from "../chaos/Chaos";
import { Chat } from "../chat/Chat";
import { Compare } from "../compare/Compare";
import { Demo } from "../demo/Demo";
import { Empty } from "../parts/Notice";
import { link, route } from "../route";
import { Inspector } from "../run/Inspector";
import type { Overview } from "../types";
import { sortOut } from "./requests";
import { Start } from "./Start";

export function View({ overview }: { overview: Overview }) {
  const { view, ids } = route.value;
  const run =
    view === "latest"
      ? sortOut(overview.runs).requests.at(-1)
      : overview.runs.find(({ id }) => id === ids[0]);
  const chat = overview.chats.find(({ id }) => id === ids[0]);
  const report = overview.reports.find(({ id }) => id === ids[0]);
  switch (view) {
    case "":
      return null;
    case "demo":
      return overview.demo ? <Demo demo={overview.demo} overview={overview} /> : <Start />;
    case "compare":
      return <Compare runs={overview.runs} ids={ids} />;
    case "chat":
      return chat ? <Chat key={chat.id} chat={chat} runs={overview.runs} /> : <Gone what="agent" />;
    case "run":
      return run ? <Inspector key={run.id} run={run} event={ids[1]} /> : <Gone what="run" />;
    case "report":
      return report ? (
        <Chaos key={report.id} report={report} revision={overview.revision} />
      ) : (
        <Gone what="report" />
      );
    case "latest":
      return run ? <Inspector key={run.id} run={run} /> : <Waiting folders={overview.folders} />;
    default:
      return <Start />;
  }
}

/** With no route, opens what the command line asked for. */
export function useOpeningView(overview: Overview | null): void {
  useLayoutEffect(() => {
    if (overview && route.value.view === "") location.replace(opening(overview));
  }, [overview === null, route.value]);
}

function opening({ demo, chats: [chat], reports: [report], folders, runs }: Overview): string {
  const [run] = sortOut(runs).requests;
  if (demo) return link("demo");
  if (chat) return link("chat", chat.id);
  if (report) return link("report", report.id);
  if (folders.length > 0) return link("latest");
  return run ? link("run", run.id) : link("start");
}

function Gone({ what }: { what: string }) {
  return (
    <Empty title={`That ${what} is not open`}>
      Choose one from the list, or <a href={link("start")}>start afresh</a>.
    </Empty>
  );
}

function Waiting({ folders }: { folders: string[] }) {
  return (
    <Empty icon="live" title="Waiting for traffic">
      <p>Each capture that is written to {folders.join(" or ")} shows here as its bytes arrive.</p>
      <pre class="command">a2alab proxy 8000 --save {folders[0]}</pre>
    </Empty>
  );
}
