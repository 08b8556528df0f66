//! The view of a conversation with one agent.

use a2alab_check::masked;
use a2alab_client::api::{Part, State};
use a2alab_report::clip;
use schemars::JsonSchema;
use serde::Serialize;

use super::clip::{MAX_TEXT_LENGTH, clipped};
use super::problem::ProblemView;
use crate::conversation::{Conversation, ConversationTurn, PendingApproval, agent_name};
use crate::id::Id;

/// How many bytes at the end of a task's progress are shown.
const PROGRESS_LENGTH: usize = 400;

#[derive(Serialize, JsonSchema)]
pub(super) struct ChatView {
    id: Id,
    name: String,
    url: String,
    protocol: String,
    notices: Vec<String>,
    /// The agent wants a credential, or refuses the one that it gets.
    is_refused: bool,
    /// How often the conversation was started anew.
    restarts: u64,
    /// The next message goes to a task that has asked for it.
    awaits_reply: bool,
    /// The latest turn left its task waiting or running.
    has_open_task: bool,
    /// The agent can be made to forget the conversation.
    can_forget: bool,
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
    /// The user has asked for it to stop.
    is_canceled: bool,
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

impl ChatView {
    pub fn of(id: Id, chat: &Conversation) -> Self {
        let Conversation { agent, turns, .. } = chat;
        Self {
            id,
            name: agent_name(agent),
            url: agent.client.url(),
            protocol: agent.wire_protocol().to_string(),
            notices: agent.client.notices.clone(),
            is_refused: chat.is_refused,
            restarts: chat.restarts,
            awaits_reply: chat.awaits_reply(),
            has_open_task: chat.open_task.is_some(),
            can_forget: agent.is_host() || agent.wire_protocol().abilities().has_control_routes,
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
            is_canceled: turn.is_canceled,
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
