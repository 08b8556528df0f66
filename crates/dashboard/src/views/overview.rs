//! The overview: a summary of every run, and every conversation.

use a2alab_check::masked;
use a2alab_client::api::{Part, State};
use a2alab_report::clip;
use a2alab_runner::Problem;
use schemars::JsonSchema;
use serde::Serialize;

use super::clip::{MAX_TEXT_LENGTH, clipped};
use crate::conversation::{Conversation, ConversationTurn, PendingApproval, agent_name};
use crate::exchange::{ExchangeOrigin, StoredExchange};
use crate::id::Id;
use crate::state::{DashboardData, Demo};
use crate::verdict::RunVerdict;

/// How many bytes at the end of a task's progress are shown.
const PROGRESS_LENGTH: usize = 400;

/// Everything that the page lists.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Overview {
    revision: u64,
    runs: Vec<RunSummary>,
    reports: Vec<ReportSummary>,
    chats: Vec<ChatView>,
    /// Those that are followed.
    folders: Vec<String>,
    troubles: Vec<ProblemView>,
    demo: Option<Demo>,
    now_ms: i64,
}

/// An error, with the next step.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Trouble")]
pub(crate) struct ProblemView {
    pub message: String,
    /// The next step.
    pub help: String,
}

/// What came of a file that the page sent.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Opened")]
pub(crate) struct OpenedFile {
    pub runs: Vec<Id>,
    /// Null unless the file is a report of `chaos`.
    pub report: Option<Id>,
    pub trouble: Option<ProblemView>,
}

/// A report of `chaos`.
#[derive(Serialize, JsonSchema)]
struct ReportSummary {
    id: Id,
    label: String,
    passed: bool,
    tally: String,
}

#[derive(Serialize, JsonSchema)]
struct RunSummary {
    id: Id,
    version: u64,
    label: String,
    origin: ExchangeOrigin,
    message: Option<String>,
    /// Since 1970.
    started_ms: Option<i64>,
    /// Null while it is under way.
    outcome: Option<RunVerdict>,
    service: Option<String>,
    /// The run that caused it.
    parent: Option<Id>,
    /// A tap saw a service make it, or it is no message to an agent.
    is_inner: bool,
    /// Null unless it began a trace.
    trace: Option<TraceSummary>,
}

#[derive(Serialize, JsonSchema)]
struct TraceSummary {
    /// How many the run caused.
    calls: usize,
    outcome: RunVerdict,
}

#[derive(Serialize, JsonSchema)]
struct ChatView {
    id: Id,
    name: String,
    url: String,
    protocol: String,
    notices: Vec<String>,
    turns: Vec<TurnView>,
}

#[derive(Serialize, JsonSchema)]
struct TurnView {
    text: String,
    files: Vec<String>,
    answer: String,
    /// The latest of what a working task has said.
    progress: String,
    /// The agent's question, or why the task failed.
    status_message: Option<String>,
    state: Option<State>,
    tools: Vec<String>,
    notices: Vec<String>,
    approval: Option<WaitingCall>,
    attachments: Vec<AttachmentView>,
    runs: Vec<Id>,
    is_open: bool,
    /// The next message goes to the same task.
    awaits_reply: bool,
    trouble: Option<ProblemView>,
}

#[derive(Serialize, JsonSchema)]
struct WaitingCall {
    id: Id,
    tool: String,
    arguments: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[schemars(rename = "Attachment")]
enum AttachmentView {
    Text {
        text: String,
    },
    /// With no size, its content did not come with it.
    File {
        name: String,
        size: Option<usize>,
        url: Option<String>,
    },
}

impl Overview {
    pub fn of(data: &DashboardData) -> Self {
        let runs = data
            .exchanges
            .iter()
            .map(|(id, exchange)| RunSummary::of(*id, exchange));
        let reports = data.reports.iter().map(|(id, stored)| ReportSummary {
            id: *id,
            label: stored.label.clone(),
            passed: stored.report.passed,
            tally: stored.report.tally(),
        });
        let chats = data.chats.iter().map(|(id, chat)| ChatView::of(*id, chat));
        let folders = data.folders.iter().map(|path| path.display().to_string());
        Self {
            revision: data.revision,
            runs: runs.collect(),
            reports: reports.collect(),
            chats: chats.collect(),
            folders: folders.collect(),
            troubles: data.path_problems.values().map(ProblemView::of).collect(),
            demo: data.demo,
            now_ms: jiff::Timestamp::now().as_millisecond(),
        }
    }
}

impl ProblemView {
    pub fn of(problem: &Problem) -> Self {
        Self {
            message: problem.message.clone(),
            help: problem.help.clone(),
        }
    }
}

impl RunSummary {
    fn of(id: Id, exchange: &StoredExchange) -> Self {
        let finished = exchange.finished.as_ref();
        let tree = finished.and_then(|finished| finished.tree.as_ref());
        let own_tree = tree.filter(|tree| tree.root().id == id);
        Self {
            id,
            version: exchange.version,
            label: exchange.label.clone(),
            origin: exchange.origin,
            message: exchange.message.clone(),
            started_ms: exchange.started().map(|time| time.as_millisecond()),
            outcome: finished.map(|finished| finished.verdict.brief.clone()),
            service: exchange.service().map(str::to_owned),
            parent: finished.and_then(|finished| finished.verdict.parent),
            is_inner: exchange.is_inner,
            trace: own_tree.map(|tree| TraceSummary {
                calls: tree.calls.len() - 1,
                outcome: tree.verdict.clone(),
            }),
        }
    }
}

impl ChatView {
    fn of(id: Id, Conversation { agent, turns, .. }: &Conversation) -> Self {
        Self {
            id,
            name: agent_name(agent),
            url: agent.client.url(),
            protocol: agent.wire_protocol().to_string(),
            notices: agent.client.notices.clone(),
            turns: turns.iter().map(TurnView::of).collect(),
        }
    }
}

impl TurnView {
    fn of(turn: &ConversationTurn) -> Self {
        let reply = turn.reply();
        let status_message = reply.and_then(|reply| {
            let message = reply.status_message.as_deref()?;
            (message != reply.answer).then(|| clipped(message))
        });
        let attachments = reply.iter().flat_map(|reply| &reply.attachments);
        let final_state = reply.and_then(|reply| reply.state);
        // The text is masked before it is cut, since the end of a credential doesn't look like one.
        let progress = masked(clip::tail(&turn.progress, MAX_TEXT_LENGTH));
        Self {
            text: clipped(&turn.text),
            files: turn.files.clone(),
            answer: clipped(&turn.answer),
            progress: clip::tail(&progress, PROGRESS_LENGTH).to_owned(),
            status_message,
            state: turn.state,
            tools: turn.tools.clone(),
            notices: turn.notices.clone(),
            approval: turn.approval.as_ref().map(WaitingCall::of),
            attachments: attachments.map(AttachmentView::of).collect(),
            runs: turn.runs.clone(),
            is_open: turn.result.is_none(),
            awaits_reply: final_state.is_some_and(State::waits_for_user),
            trouble: turn.problem().map(ProblemView::of),
        }
    }
}

impl WaitingCall {
    fn of(PendingApproval { id, call }: &PendingApproval) -> Self {
        Self {
            id: *id,
            tool: call.tool.clone(),
            arguments: call
                .arguments
                .as_ref()
                .map(|json| clipped(&format!("{json:#}"))),
        }
    }
}

impl AttachmentView {
    fn of(part: &Part) -> Self {
        match part {
            Part::Text(text) => Self::Text {
                text: clipped(text),
            },
            Part::RawData(data) => Self::Text {
                text: match data.0.parse_if_short() {
                    Some(short) => clipped(&format!("{short:#}")),
                    None => clipped(data.as_str()),
                },
            },
            Part::File(file) => Self::File {
                name: file.safe_name(),
                size: file.bytes.as_ref().map(Vec::len),
                url: file.url.clone(),
            },
            _ => Self::Text {
                text: String::new(),
            },
        }
    }
}
