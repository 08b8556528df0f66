//! A program written against the first release of the library. It is only ever added to.
//!
//! It names every public item with its type, so a break fails to compile.
#![allow(dead_code)]

use std::fmt::{Debug, Display};
use std::path::PathBuf;
use std::time::Duration;

use a2alab::*;
use serde::Serialize;
use serde_json::Value;

/// Also holds each future to `Send`, so that it can be spawned.
async fn gives<T>(call: impl Future<Output = Result<T, Error>> + Send) -> T {
    call.await.expect("never run")
}

async fn agent(message: Message, filter: TaskFilter) {
    let builder: AgentBuilder = Agent::builder("8000")
        .token("t")
        .api_key("k")
        .header("name", "value");
    let _: AgentBuilder = builder.clone().raw_data();
    gives::<Agent>(builder.timeout(Duration::ZERO).connect()).await;
    let agent: Agent = gives(Agent::connect(String::new())).await;
    let agent: Agent = agent.with_max_event_size(1);
    let _: (Option<Card>, &'static str) = (agent.card(), agent.protocol());
    gives::<Card>(agent.extended_card()).await;
    gives::<Status>(agent.status()).await;
    gives::<Reply>(agent.send(message)).await;
    gives::<Reply>(agent.stream_with(String::new(), async |_: Event| ())).await;
    let _: [Turn; 2] = [agent.stream("text"), agent.subscribe("id")];
    gives::<Task>(agent.task("id")).await;
    gives::<Task>(agent.cancel("id")).await;
    gives::<Vec<Task>>(agent.tasks(filter.state(State::Working).context("id").limit(1_usize)))
        .await;
    gives::<History>(agent.history(Some("id"))).await;
    gives::<HistorySize>(agent.history_size(Some("id"))).await;
    gives::<()>(agent.reset_history(Some("id"))).await;
    gives::<Vec<Approval>>(agent.approvals()).await;
    gives::<()>(agent.approve("id")).await;
    gives::<()>(agent.deny("id")).await;
    gives::<Option<u64>>(agent.reset_approvals()).await;
}

async fn turn(mut turn: Turn) {
    fn is_a_stream(_: &(impl futures_util::Stream<Item = Event> + Unpin + Send)) {}
    is_a_stream(&turn);
    match turn.next().await {
        Some(Event::Text(it) | Event::Replaced(it) | Event::Progress(it)) => drop::<String>(it),
        Some(Event::ToolCall(it) | Event::Notice(it)) => drop::<String>(it),
        Some(Event::State(state)) => _ = state.is_terminal(),
        Some(Event::Approval(it)) => {
            drop::<(String, String, Option<Value>)>((it.id, it.tool, it.arguments))
        }
        _ => turn.cancel(),
    }
    gives::<Reply>(turn.reply()).await;
}

fn message(reply: &Reply) -> Message {
    let _ = Message::from(&reply.answer);
    Message::from("text")
        .data(Value::Null)
        .file("name", [0_u8])
        .metadata("key", 1)
        .context("id")
        .after(reply)
}

fn reply(it: Reply) {
    let _: (String, Option<State>, Option<String>) = (it.answer, it.state, it.status_message);
    let _: Option<String> = it.text_before_failure;
    let _: [Option<String>; 2] = [it.task_id, it.context_id];
    let _: (Vec<Part>, Vec<Approval>, Vec<Finding>) = (it.attachments, it.approvals, it.findings);
}

fn part(part: Part) {
    match part {
        Part::Text(text) => drop::<String>(text),
        Part::Data(data) => drop::<Value>(data),
        Part::RawData(data) => drop::<String>(RawData::as_str(&data).to_owned()),
        Part::File(it) => {
            let _: std::io::Result<PathBuf> = File::save_in(&it, "folder");
            let _: ([Option<String>; 3], Option<Vec<u8>>) =
                ([it.name, it.media_type, it.url], it.bytes);
        }
        _ => {}
    }
}

fn task(it: Task, artifact: Artifact) {
    let _: ([String; 2], State) = ([it.id, it.answer], it.state);
    let _: [Option<String>; 3] = [it.context_id, it.updated_at, it.status_message];
    let _: (Vec<Artifact>, Vec<HistoryMessage>) = (it.artifacts, it.history);
    let _: (String, Option<String>, Vec<Part>) = (artifact.id, artifact.name, artifact.parts);
}

fn history(it: History, message: HistoryMessage, size: HistorySize) {
    let _: (Option<String>, Vec<HistoryMessage>) = (it.context_id, it.messages);
    let _: (String, String, Option<String>) = (message.role, message.content, message.task_id);
    let _: [Option<u64>; 4] = [size.messages, size.characters, size.tokens, size.limit];
}

fn status(it: Status, model: Model, peer: Peer) {
    let _: ([bool; 2], Option<&'static str>) = ([it.up, it.needs_credentials], it.protocol);
    let _: ([Option<String>; 3], Option<f64>) = ([it.problem, it.name, it.health], it.latency_ms);
    let _: (Option<Vec<Model>>, Option<Vec<Peer>>) = (it.models, it.peers);
    let _: (Option<String>, String) = (model.role, model.name);
    let _: (String, [Option<String>; 2], Option<u64>) =
        (peer.name, [peer.state, peer.error], peer.tools);
}

fn card(it: &Card, found: CardFinding) {
    let _: Result<Card, Error> = Card::parse("{}");
    let _: (Option<&str>, [bool; 2], &Value) =
        (it.name(), [it.has("streaming"), it.is_valid()], it.json());
    let _: Vec<CardFinding> = it.findings();
    let _: (String, Severity, [String; 2]) =
        (found.rule, found.severity, [found.field, found.message]);
}

fn verdict(it: Verdict, found: Finding) {
    let _: Result<Vec<Verdict>, Error> = check(std::io::stdin().lock());
    let _: (bool, String, Option<State>, Vec<Finding>) =
        (it.passed, it.answer, it.state, it.findings);
    let _: (String, String, Option<u32>) = (found.rule, found.message, found.event);
    let _: Severity = found.severity;
}

async fn mock() -> String {
    let builder: MockBuilder = Mock::builder()
        .fault("stall")
        .delay(Duration::ZERO)
        .token("t");
    gives::<Mock>(builder.dialect("nova").tool_call("tool").start())
        .await
        .url()
}

fn error(
    it: &Error,
) -> (
    ErrorKind,
    &str,
    &(dyn std::error::Error + Send + Sync + 'static),
) {
    use ErrorKind::*;
    let _ = [
        InvalidInput,
        Unreachable,
        CredentialsRefused,
        TimedOut,
        NotFound,
        Unsupported,
        Failed,
    ];
    (it.kind(), it.help(), it)
}

fn traits() {
    fn shared<T: Debug + Send + Sync + Unpin + 'static>() {}
    fn cloned<T: Clone + Debug + Send + Sync + Unpin + 'static>() {}
    fn copied<T: Copy + Eq>() {}
    fn compared<T: PartialEq>() {}
    fn written<T: Serialize>() {}
    fn empty<T: Default>() {}
    shared::<(Mock, Turn)>();
    cloned::<(
        Agent,
        AgentBuilder,
        MockBuilder,
        Card,
        CardFinding,
        Error,
        Event,
        Message,
        TaskFilter,
    )>();
    cloned::<(History, HistorySize, Reply, Status, Task, Verdict)>();
    copied::<(ErrorKind, Severity, State)>();
    compared::<(Approval, Event, File, Model, Part)>();
    written::<(History, HistorySize, Reply, Status, Task)>();
    empty::<(Message, MockBuilder, TaskFilter)>();
}

#[test]
fn states_and_severities_keep_their_meaning() {
    use State::*;
    let open = [Submitted, Working, InputRequired, AuthRequired, Unknown];
    let ended = [Completed, Failed, Canceled, Rejected];
    assert!(!open.into_iter().any(State::is_terminal) && ended.into_iter().all(State::is_terminal));
    assert_eq!(
        (&InputRequired as &dyn Display).to_string(),
        "input-required"
    );
    assert!([Severity::Note, Severity::Warning, Severity::Error].is_sorted());
}
