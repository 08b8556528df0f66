//! The conversation that a server holds.

use a2alab_wire::a2a::extension::CONTEXT_ID;
use a2alab_wire::a2a::request::HttpRequest;
use a2alab_wire::protocols::control;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::tasks::unreadable;
use super::{Agent, Error, Task, TaskFilter};
use crate::Request;

/// A conversation as the server holds it.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct History {
    /// Null for Nova, which has one conversation, and for an agent with no tasks.
    pub context_id: Option<String>,
    /// Oldest first.
    pub messages: Vec<HistoryMessage>,
}

/// One message of a conversation.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct HistoryMessage {
    /// `user` or `agent`. Nova has roles of its own, such as `assistant` and `system`.
    pub role: String,
    /// Its text.
    pub content: String,
    /// The task that it belongs to.
    pub task_id: Option<String>,
}

/// How large a conversation is. What the server does not tell is null.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct HistorySize {
    /// How many messages it has.
    pub messages: Option<u64>,
    /// The length of their text. Nova's own count includes its instructions.
    pub characters: Option<u64>,
    /// Only Nova before v1.1.8 tells this.
    pub tokens: Option<u64>,
    /// The size at which the server compresses it.
    pub limit: Option<u64>,
}

impl HistoryMessage {
    pub(super) fn new(from_user: bool, content: String, task_id: &str) -> Self {
        let role = if from_user { "user" } else { "agent" }.to_owned();
        Self {
            role,
            content,
            task_id: Some(task_id.to_owned()),
        }
    }

    fn is_users(&self) -> bool {
        self.role == "user"
    }
}

impl Agent {
    /// Nova's one conversation, or the tasks of an A2A context. With no id, the latest context.
    pub async fn history(&self, context_id: Option<&str>) -> Result<History, Error> {
        self.require_conversation()?;
        if self.has_control_routes() {
            self.memory(context_id).await
        } else {
            self.context_history(context_id).await
        }
    }

    /// The size of what [`Self::history`] gives.
    pub async fn history_size(&self, context_id: Option<&str>) -> Result<HistorySize, Error> {
        if !self.speech().abilities().has_control_routes {
            let messages = self.history(context_id).await?.messages;
            let characters = Some(
                messages
                    .iter()
                    .map(|it| it.content.chars().count() as u64)
                    .sum(),
            );
            return Ok(HistorySize {
                messages: Some(messages.len() as u64),
                characters,
                tokens: None,
                limit: None,
            });
        }
        let mut answered = self
            .call(Request::ServerRoute(HttpRequest::new(
                "GET",
                control::CONTEXT_SIZE,
            )))
            .await?;
        if answered.lacks_the_operation() {
            answered = self
                .call(Request::ServerRoute(HttpRequest::new(
                    "GET",
                    control::TOKENS,
                )))
                .await?;
        }
        let json = answered.succeeded()?.json();
        let messages = json["messages_count"].as_u64().or(json["count"].as_u64());
        Ok(HistorySize {
            messages: Some(messages.ok_or_else(|| unreadable("a conversation's size"))?),
            characters: json["characters_count"].as_u64(),
            tokens: json["tokens"].as_u64(),
            limit: json["limit"].as_u64(),
        })
    }

    /// Makes the server forget the conversation. Nova and `a2alab serve` can, but A2A has no way to ask.
    pub async fn reset_history(&self, context_id: Option<&str>) -> Result<(), Error> {
        self.require_conversation()?;
        if !self.has_control_routes() {
            return Err(Error::unsupported(
                "A2A has no way to reset a conversation",
                "send the next message without --context-id, which starts a new one",
            ));
        }
        let request = self.memory_route("POST", control::RESET_MEMORY, context_id);
        self.call(request).await?.succeeded().map(drop)
    }

    fn require_conversation(&self) -> Result<(), Error> {
        if self.has_control_routes() || self.speech().abilities().has_contexts {
            return Ok(());
        }
        Err(Error::unsupported(
            format_args!("{} keeps no conversation", self.speech()),
            "`a2alab task list` shows its tasks",
        ))
    }

    fn memory_route(&self, method: &'static str, route: &str, context_id: Option<&str>) -> Request {
        let mut request = HttpRequest::new(method, route);
        if let Some(id) = context_id
            && self.speech().abilities().has_contexts
        {
            request.query.push((CONTEXT_ID.to_owned(), id.to_owned()));
        }
        Request::ServerRoute(request)
    }

    /// Reads the conversation from the control routes, to which `a2alab serve` adds contexts and tasks.
    async fn memory(&self, context_id: Option<&str>) -> Result<History, Error> {
        let json = self
            .call(self.memory_route("GET", control::MESSAGES, context_id))
            .await?
            .succeeded()?
            .json();
        // Go writes an empty list as null.
        let listed = json
            .get("messages")
            .ok_or_else(|| unreadable("a list of messages"))?
            .as_array();
        let text = |message: &Value, key: &str| {
            message[key]
                .as_str()
                .or(message[key.to_lowercase()].as_str())
                .unwrap_or_default()
                .to_owned()
        };
        let id = |json: &Value, key: &str| json[key].as_str().map(str::to_owned);
        let message = |it| HistoryMessage {
            role: text(it, "Role"),
            content: text(it, "Content"),
            task_id: id(it, "task_id"),
        };
        Ok(History {
            context_id: id(&json, CONTEXT_ID),
            messages: listed.into_iter().flatten().map(message).collect(),
        })
    }

    async fn context_history(&self, context_id: Option<&str>) -> Result<History, Error> {
        let context_id = match context_id {
            Some(id) => Some(id.to_owned()),
            None => self
                .tasks(TaskFilter::default().limit(1))
                .await?
                .pop()
                .and_then(|task| task.context_id),
        };
        let Some(id) = &context_id else {
            return Ok(History::default());
        };
        let mut tasks = self.tasks(TaskFilter::default().context(id)).await?;
        tasks.reverse();
        // Not every server keeps to the specification's order.
        tasks.sort_by_key(|task| {
            task.updated_at
                .as_deref()
                .and_then(|time| time.parse::<jiff::Timestamp>().ok())
        });
        Ok(History {
            context_id,
            messages: tasks.into_iter().flat_map(exchanges).collect(),
        })
    }
}

/// What each side said in a task. History also holds progress notes and deltas, and lacks the answer.
fn exchanges(task: Task) -> Vec<HistoryMessage> {
    let runs = task.history.chunk_by(|a, b| !a.is_users() && !b.is_users());
    let mut messages: Vec<_> = runs.filter_map(|run| run.last().cloned()).collect();
    messages.pop_if(|last| !last.is_users());
    let closing = task.status_message.filter(|text| *text != task.answer);
    let said = std::iter::once(task.answer)
        .chain(closing)
        .filter(|text| !text.is_empty());
    messages.extend(said.map(|text| HistoryMessage::new(false, text, &task.id)));
    messages
}
