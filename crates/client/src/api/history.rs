//! Reads, measures and resets the conversation that a server holds.

use a2alab_wire::a2a::extension::CONTEXT_ID;
use a2alab_wire::a2a::request::HttpRequest;
use a2alab_wire::protocols::control;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::agent::Agent;
use super::call::server_route;
use super::error::{Error, ErrorKind};
use super::reply::Reply;
use super::task::{HistoryMessage, Task};
use super::tasks::TaskFilter;
use crate::recorder::Request;

/// A conversation as the server holds it.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct History {
    /// The conversation's id. It is null for a server with one conversation for all clients, and
    /// for an agent with no tasks.
    pub context_id: Option<String>,
    /// The messages, oldest first.
    pub messages: Vec<HistoryMessage>,
}

/// How large a conversation is. What the server does not report is null.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct HistorySize {
    /// How many messages it has.
    pub messages: Option<u64>,
    /// The length of their text. Some servers count their own instructions too.
    pub characters: Option<u64>,
    /// The length in tokens. Only some servers report this.
    pub tokens: Option<u64>,
    /// The size at which the server compresses it.
    pub limit: Option<u64>,
}

impl Agent {
    /// Returns the conversation in an A2A context, or in the latest one if no id is given. A server
    /// with one conversation for all clients returns that.
    pub async fn history(&self, context_id: Option<&str>) -> Result<History, Error> {
        self.history_with(context_id, &[]).await
    }

    /// Like [`Self::history`]. A stored task does not tell which of its text came before a question,
    /// so that is taken from `replies`.
    #[doc(hidden)]
    pub async fn history_with(
        &self,
        context_id: Option<&str>,
        replies: &[Reply],
    ) -> Result<History, Error> {
        self.require_conversation()?;
        if self.has_control_routes() {
            self.history_from_memory(context_id).await
        } else {
            self.history_from_tasks(context_id, replies).await
        }
    }

    /// Returns the size of what [`Self::history`] gives.
    pub async fn history_size(&self, context_id: Option<&str>) -> Result<HistorySize, Error> {
        if self.wire_protocol().abilities().has_control_routes {
            return self.reported_history_size().await;
        }
        let messages = self.history(context_id).await?.messages;
        let characters = messages
            .iter()
            .map(|message| message.content.chars().count() as u64)
            .sum();
        Ok(HistorySize {
            messages: Some(messages.len() as u64),
            characters: Some(characters),
            tokens: None,
            limit: None,
        })
    }

    /// Asks the server for the conversation's size. Older servers have another route for that.
    async fn reported_history_size(&self) -> Result<HistorySize, Error> {
        let mut response = self
            .call(server_route("GET", control::CONTEXT_SIZE))
            .await?;
        if response.is_unsupported() {
            response = self.call(server_route("GET", control::TOKENS)).await?;
        }
        let json = response.error_for_refusal()?.json();
        let Some(messages) = json["messages_count"].as_u64().or(json["count"].as_u64()) else {
            return Err(Error::unexpected_reply("a conversation's size"));
        };
        Ok(HistorySize {
            messages: Some(messages),
            characters: json["characters_count"].as_u64(),
            tokens: json["tokens"].as_u64(),
            limit: json["limit"].as_u64(),
        })
    }

    /// Makes the server forget the conversation. `a2alab serve` and some dialects have a route for
    /// this, but A2A has none.
    pub async fn reset_history(&self, context_id: Option<&str>) -> Result<(), Error> {
        self.require_conversation()?;
        if !self.has_control_routes() {
            return Err(Error::unsupported(
                "A2A has no way to reset a conversation",
                "send the next message without --context-id, which starts a new one",
            ));
        }
        let request = self.memory_route("POST", control::RESET_MEMORY, context_id);
        self.call(request).await?.error_for_refusal()?;
        Ok(())
    }

    fn require_conversation(&self) -> Result<(), Error> {
        if self.has_control_routes() || self.wire_protocol().abilities().has_contexts {
            return Ok(());
        }
        let help = if self.wire_protocol().abilities().has_tasks {
            "`a2alab task list` shows its tasks"
        } else {
            "its client holds that, and sends it with each message"
        };
        Err(Error::unsupported(
            format_args!("{} keeps no conversation", self.wire_protocol()),
            help,
        ))
    }

    fn memory_route(&self, method: &'static str, route: &str, context_id: Option<&str>) -> Request {
        let mut request = HttpRequest::new(method, route);
        if let Some(id) = context_id
            && self.wire_protocol().abilities().has_contexts
        {
            request.query.push((CONTEXT_ID.to_owned(), id.to_owned()));
        }
        Request::ServerRoute(request)
    }

    /// Reads the conversation from the control routes. `a2alab serve` adds context and task ids.
    async fn history_from_memory(&self, context_id: Option<&str>) -> Result<History, Error> {
        let request = self.memory_route("GET", control::MESSAGES, context_id);
        let json = self.call(request).await?.error_for_refusal()?.json();
        let Some(listed) = json.get("messages") else {
            return Err(Error::unexpected_reply("a list of messages"));
        };
        // Go writes an empty list as null.
        let messages = listed.as_array().into_iter().flatten();
        Ok(History {
            context_id: json[CONTEXT_ID].as_str().map(str::to_owned),
            messages: messages.map(read_memory_message).collect(),
        })
    }

    /// Puts the conversation together from the tasks of a context, or else of the latest one.
    async fn history_from_tasks(
        &self,
        context_id: Option<&str>,
        replies: &[Reply],
    ) -> Result<History, Error> {
        let context_id = match context_id {
            Some(id) => Some(id.to_owned()),
            None => self.latest_context_id().await?,
        };
        let Some(id) = &context_id else {
            return Ok(History::default());
        };
        let mut tasks = match self.tasks(TaskFilter::default().context(id)).await {
            Err(error) if error.kind() == ErrorKind::Unsupported && !replies.is_empty() => {
                self.tasks_of(replies).await?
            }
            listed => listed?,
        };
        // The specification lists the latest task first, but not every server keeps to that.
        tasks.reverse();
        tasks.sort_by_key(|task| task.updated_at.as_deref()?.parse::<jiff::Timestamp>().ok());
        Ok(History {
            context_id,
            messages: tasks
                .into_iter()
                .flat_map(|task| conversation_in(task, replies))
                .collect(),
        })
    }

    /// Gets the tasks of `replies`, the latest first, from an agent that does not list them.
    async fn tasks_of(&self, replies: &[Reply]) -> Result<Vec<Task>, Error> {
        let mut ids: Vec<_> = replies
            .iter()
            .filter_map(|reply| reply.task_id.as_ref())
            .collect();
        ids.dedup();
        let mut tasks = Vec::new();
        for id in ids.into_iter().rev() {
            tasks.push(self.task(id).await?);
        }
        Ok(tasks)
    }

    async fn latest_context_id(&self) -> Result<Option<String>, Error> {
        let latest = self.tasks(TaskFilter::default().limit(1)).await?.pop();
        Ok(latest.and_then(|task| task.context_id))
    }
}

/// Reads one message from the control routes, whose keys may be capitalized.
fn read_memory_message(json: &Value) -> HistoryMessage {
    let text = |key: &str, other_key: &str| {
        let value = json[key].as_str().or(json[other_key].as_str());
        value.unwrap_or_default().to_owned()
    };
    HistoryMessage {
        role: text("Role", "role"),
        content: text("Content", "content"),
        task_id: json["task_id"].as_str().map(str::to_owned),
    }
}

/// Returns what each side said in a task.
///
/// A task's history also holds progress notes and deltas, so only the last of the agent's messages
/// in a row is kept. It lacks the answer, which takes the place of the agent's final messages.
fn conversation_in(task: Task, replies: &[Reply]) -> Vec<HistoryMessage> {
    let groups = task
        .history
        .chunk_by(|a, b| !a.is_from_user() && !b.is_from_user());
    let mut messages: Vec<_> = groups.filter_map(|group| group.last().cloned()).collect();
    messages.pop_if(|last| !last.is_from_user());

    let answer = place_earlier_text(&task, replies, &mut messages).to_owned();
    let closing = task.status_message.filter(|text| *text != task.answer);
    for text in [answer, closing.unwrap_or_default()] {
        if !text.is_empty() {
            messages.push(HistoryMessage::new(false, text, &task.id));
        }
    }
    messages
}

/// Puts the text of each turn of `task` but the last after the message that it answered. Returns
/// the rest of the task's answer.
fn place_earlier_text<'a>(
    task: &'a Task,
    replies: &[Reply],
    messages: &mut Vec<HistoryMessage>,
) -> &'a str {
    let mut rest = task.answer.as_str();
    let of_task = replies
        .iter()
        .filter(|reply| reply.task_id.as_ref() == Some(&task.id));
    for (turn, reply) in of_task.enumerate() {
        let mut of_user = (0..messages.len()).filter(|index| messages[*index].is_from_user());
        let (Some(asked), Some(_)) = (of_user.nth(turn), of_user.next()) else {
            break;
        };
        let text = reply.answer.trim();
        let is_the_question = messages[asked + 1].content.trim() == text;
        if let Some(after) = rest.trim_start().strip_prefix(text)
            && !text.is_empty()
            && !is_the_question
        {
            messages.insert(
                asked + 1,
                HistoryMessage::new(false, text.to_owned(), &task.id),
            );
            rest = after.trim_start();
        }
    }
    rest
}
