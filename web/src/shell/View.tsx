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
import { Triage, useFailureKeys } from "../triage/Triage";
import { Latest } from "./Latest";
import { isFaulty, sortOut } from "./requests";
import { Start } from "./Start";

export function View({ overview }: { overview: Overview }) {
  const { view, ids } = route.value;
  useFailureKeys(overview.runs);
  const run = overview.runs.find(({ id }) => id === ids[0]);
  const chat = overview.chats.find(({ id }) => id === ids[0]);
  const report = overview.reports.find(({ id }) => id === ids[0]);
  switch (view) {
    case "":
      return null;
    case "demo":
      return overview.demo ? <Demo demo={overview.demo} overview={overview} /> : <Start />;
    case "compare":
    case "compare-files":
      return <Compare overview={overview} view={view} ids={ids} />;
    case "runs":
      return <Triage runs={overview.runs} />;
    case "chat":
      return chat ? (
        <Chat key={`${chat.id} ${chat.restarts}`} chat={chat} runs={overview.runs} />
      ) : (
        <Gone what="agent" />
      );
    case "run":
      return run ? <Inspector key={run.id} run={run} event={ids[1]} /> : <Gone what="run" />;
    case "report":
      return report ? (
        <Chaos key={report.id} report={report} revision={overview.revision} />
      ) : (
        <Gone what="report" />
      );
    case "latest":
      return <Latest overview={overview} />;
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
  const { requests } = sortOut(runs);
  const [run, another] = requests;
  if (demo) return link("demo");
  if (chat) return link("chat", chat.id);
  if (report) return link("report", report.id);
  if (another && (folders.length === 0 || requests.some(isFaulty))) return link("runs");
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
