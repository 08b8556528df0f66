//! The runs and the conversations, in brief.

use a2alab_client::api::{Part, State};
use a2alab_runner::Problem;
use schemars::JsonSchema;
use serde::Serialize;

use super::{LONGEST_TEXT, clipped};
use crate::board::{Contents, Id};
use crate::chat;
use crate::chat::{Chat, Turn};
use crate::demo::Demo;
use crate::tape::{Origin, Outcome, Tape};

const PROGRESS_LENGTH: usize = 400;

#[derive(Serialize, JsonSchema)]
pub struct Overview {
    revision: u64,
    runs: Vec<RunSummary>,
    chats: Vec<ChatView>,
    /// Those that are followed.
    folders: Vec<String>,
    troubles: Vec<Trouble>,
    demo: Option<Demo>,
    now_ms: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct Trouble {
    pub message: String,
    /// The next step.
    pub help: String,
}

/// What came of a file that the page sent.
#[derive(Serialize, JsonSchema)]
pub struct Opened {
    pub runs: Vec<Id>,
    pub trouble: Option<Trouble>,
}

#[derive(Serialize, JsonSchema)]
struct RunSummary {
    id: Id,
    version: u64,
    label: String,
    origin: Origin,
    message: Option<String>,
    /// Since 1970.
    started_ms: Option<i64>,
    /// Null while it is under way.
    outcome: Option<Outcome>,
}

#[derive(Serialize, JsonSchema)]
struct ChatView {
    id: Id,
    name: String,
    url: String,
    speech: String,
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
    attachments: Vec<Attachment>,
    runs: Vec<Id>,
    is_open: bool,
    /// The next message goes to the same task.
    awaits_reply: bool,
    trouble: Option<Trouble>,
}

#[derive(Serialize, JsonSchema)]
struct WaitingCall {
    id: Id,
    tool: String,
    arguments: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Attachment {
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
    pub fn of(contents: &Contents) -> Self {
        Self {
            revision: contents.revision,
            runs: contents
                .tapes
                .iter()
                .map(|(id, tape)| RunSummary::of(*id, tape))
                .collect(),
            chats: contents
                .chats
                .iter()
                .map(|(id, chat)| ChatView::of(*id, chat))
                .collect(),
            folders: contents
                .folders
                .iter()
                .map(|path| path.display().to_string())
                .collect(),
            troubles: contents.troubles.values().map(Trouble::of).collect(),
            demo: contents.demo,
            now_ms: jiff::Timestamp::now().as_millisecond(),
        }
    }
}

impl Trouble {
    pub fn of(problem: &Problem) -> Self {
        Self {
            message: problem.message.clone(),
            help: problem.help.clone(),
        }
    }
}

impl RunSummary {
    fn of(id: Id, tape: &Tape) -> Self {
        Self {
            id,
            version: tape.version,
            label: tape.label.clone(),
            origin: tape.origin,
            message: tape.message.clone(),
            started_ms: tape.started().map(|time| time.as_millisecond()),
            outcome: tape.outcome.clone(),
        }
    }
}

impl ChatView {
    fn of(id: Id, Chat { agent, turns, .. }: &Chat) -> Self {
        Self {
            id,
            name: chat::name_of(agent),
            url: agent.client.url(),
            speech: agent.speech().to_string(),
            notices: agent.client.notices.clone(),
            turns: turns.iter().map(TurnView::of).collect(),
        }
    }
}

impl TurnView {
    fn of(turn: &Turn) -> Self {
        let reply = turn
            .outcome
            .as_ref()
            .and_then(|outcome| outcome.as_ref().ok());
        // Masked before it is cut, since the end of a credential does not look like one.
        let progress = a2alab_check::masked(last(&turn.progress, LONGEST_TEXT));
        Self {
            text: clipped(&turn.text),
            files: turn.files.clone(),
            answer: clipped(&turn.answer),
            progress: last(&progress, PROGRESS_LENGTH).to_owned(),
            status_message: reply
                .and_then(|reply| {
                    reply
                        .status_message
                        .as_deref()
                        .filter(|text| *text != reply.answer)
                })
                .map(clipped),
            state: turn.state,
            tools: turn.tools.clone(),
            notices: turn.notices.clone(),
            approval: turn.approval.as_ref().map(|(id, call)| WaitingCall {
                id: *id,
                tool: call.tool.clone(),
                arguments: call
                    .arguments
                    .as_ref()
                    .map(|json| clipped(&format!("{json:#}"))),
            }),
            attachments: reply
                .iter()
                .flat_map(|reply| &reply.attachments)
                .map(Attachment::of)
                .collect(),
            runs: turn.runs.clone(),
            is_open: turn.outcome.is_none(),
            awaits_reply: reply
                .and_then(|reply| reply.state)
                .is_some_and(State::waits_for_user),
            trouble: turn
                .outcome
                .as_ref()
                .and_then(|outcome| outcome.as_ref().err())
                .map(Trouble::of),
        }
    }
}

fn last(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

impl Attachment {
    fn of(part: &Part) -> Self {
        match part {
            Part::Text(text) => Self::Text {
                text: clipped(text),
            },
            Part::Data(data) => Self::Text {
                text: clipped(&format!("{data:#}")),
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
