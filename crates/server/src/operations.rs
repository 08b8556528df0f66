//! Carries out a call.

use a2alab_http::serve;
use a2alab_wire::a2a::Version;
use a2alab_wire::a2a::request::{Operation, ParsedRequest, Waiting};
use a2alab_wire::a2a::types::{Item, Task};
use axum::http::request::Parts;
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::push::Webhook;
use super::response::ResponseWriter;
use super::{A2aService, Backend, Code, Refusal, TaskUpdate, TaskUpdates, listing, validation};

/// What a call that succeeded responds with.
pub(super) enum CallResult {
    Value(Value),
    Stream(TaskUpdates),
}

impl<B: Backend> A2aService<B> {
    pub(super) async fn dispatch(
        &self,
        call: ParsedRequest,
        writer: &ResponseWriter,
        head: &Parts,
    ) -> Result<CallResult, Refusal> {
        self.backend.on_call(&call);
        let id = || {
            call.ids.task.as_deref().ok_or(Refusal::new(
                Code::InvalidParams,
                "the request names no task",
            ))
        };
        let unsupported = |message| Err(Refusal::new(Code::UnsupportedOperation, message));
        Ok(match call.operation {
            operation if operation.streams() && !self.profile.streams => {
                return unsupported("this agent does not stream");
            }
            Operation::Send | Operation::Stream => {
                validation::require_extensions(&self.required_extensions, &head.headers)?;
                self.send(call, writer).await?
            }
            Operation::Subscribe => CallResult::Stream(self.backend.subscribe(id()?).await?),
            Operation::Get => {
                let length = history_length(&call, &call.params)?;
                CallResult::Value(
                    writer.task(&with_history(self.backend.task(id()?).await?, length)),
                )
            }
            Operation::Cancel => CallResult::Value(writer.task(&self.backend.cancel(id()?).await?)),
            Operation::List if call.protocol.version < Version::V10 => {
                return Err(Refusal::new(
                    Code::MethodNotFound,
                    "tasks can be listed only in A2A 1.0",
                ));
            }
            Operation::List => CallResult::Value(self.list(&call.params, writer).await?),
            Operation::ExtendedCard => match self.profile.extended_card(serve::authority(head)) {
                Some(card) => CallResult::Value(card),
                None => return unsupported("this agent has no extended card"),
            },
            Operation::SetPush
            | Operation::GetPush
            | Operation::ListPush
            | Operation::DeletePush => CallResult::Value(self.configure_push(&call, id()?).await?),
        })
    }

    async fn send(
        &self,
        mut call: ParsedRequest,
        writer: &ResponseWriter,
    ) -> Result<CallResult, Refusal> {
        // Nobody waits for the reply to a notification, so its updates go back unread.
        let waiting = if call.is_notification() {
            Waiting::Stream
        } else {
            call.waiting()
        };
        let length = history_length(&call, &call.params["configuration"])?;
        let message = validation::take_message(&mut call)?;
        let encoding = call.protocol.encoding();
        let config = call.params["configuration"]
            .get(encoding.webhook_key())
            .filter(|config| config.is_object());
        let mut webhook = None;
        if let Some(config) = config {
            self.require_push()?;
            webhook = Some(Webhook::read(config.clone(), encoding)?);
        }
        let mut updates = self.backend.start(message, call.ids).await?;
        if let Some((webhook, task)) = webhook.zip(updates.ids.task.as_deref()) {
            self.register(webhook, task);
        }
        if waiting == Waiting::Stream {
            if length.is_some() {
                let shorten = move |update| match update {
                    TaskUpdate::Item(Item::Task(task)) => {
                        TaskUpdate::Item(Item::Task(with_history(task, length)))
                    }
                    other => other,
                };
                updates.stream = updates.stream.map(shorten).boxed();
            }
            return Ok(CallResult::Stream(updates));
        }
        let mut has_task = false;
        while let Some(update) = updates.stream.next().await {
            match (&update, update.item()) {
                (TaskUpdate::Cut, _) => {
                    updates.stream = futures_util::stream::iter([TaskUpdate::Cut]).boxed();
                    return Ok(CallResult::Stream(updates));
                }
                (TaskUpdate::Error(refusal), _) => return Err(refusal.clone()),
                (_, Some(message @ Item::Message(_))) if !has_task => {
                    return Ok(CallResult::Value(writer.item(&updates.ids, message)));
                }
                (_, Some(Item::Status(status))) if status.state.ends_turn() => break,
                // The task as it was made, so that a quick one too is in progress (A2A 1.0 §3.2.2).
                (_, Some(Item::Task(task)))
                    if waiting == Waiting::ReturnAtOnce && !task.status.state.ends_turn() =>
                {
                    return Ok(task_result(writer, task.clone(), length));
                }
                _ if waiting == Waiting::ReturnAtOnce => break,
                _ => has_task = true,
            }
        }
        let task = self
            .backend
            .task(updates.ids.task.as_deref().unwrap_or_default())
            .await?;
        Ok(task_result(writer, task, length))
    }

    async fn list(&self, params: &Value, writer: &ResponseWriter) -> Result<Value, Refusal> {
        let query = listing::query(params)?;
        let page = self.backend.list(&query).await?;
        let tasks = page.tasks.into_iter().map(|mut task| {
            if !query.include_artifacts {
                task.artifacts.clear();
            }
            writer.task(&with_history(task, query.history_length))
        });
        let tasks: Vec<_> = tasks.collect();
        Ok(json!({
            "tasks": tasks,
            "nextPageToken": page.next_token,
            "pageSize": query.page_size,
            "totalSize": page.total,
        }))
    }
}

/// Reads how many messages of a task's history are asked for. Before 1.0, 0 means no limit.
fn history_length(call: &ParsedRequest, params: &Value) -> Result<Option<u32>, Refusal> {
    match listing::count(params, "historyLength")? {
        Some(0) if call.protocol.version != Version::V10 => Ok(None),
        length => Ok(length),
    }
}

/// Returns the result of a send that replies with `task`.
fn task_result(writer: &ResponseWriter, task: Task, history_length: Option<u32>) -> CallResult {
    let ids = task.ids.clone();
    let task = Item::Task(with_history(task, history_length));
    CallResult::Value(writer.item(&ids, &task))
}

/// Keeps only the last `length` messages of the history.
fn with_history(mut task: Task, length: Option<u32>) -> Task {
    if let Some(length) = length {
        let excess = task.history.len().saturating_sub(length as usize);
        task.history.drain(..excess);
    }
    task
}
