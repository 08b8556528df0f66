//! Carries out a call.

use a2alab_wire::a2a::Version;
use a2alab_wire::a2a::request::{Call, Operation, Waiting};
use a2alab_wire::a2a::types::{File, FileContent, Item, Message, Part, Task};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::push::Webhook;
use super::reply::Asker;
use super::{Backend, Code, Refusal, Service, Update, Updates, listing};

pub(super) enum Outcome {
    Result(Value),
    Stream(Updates),
}

impl<B: Backend> Service<B> {
    pub(super) async fn perform(
        &self,
        call: Call,
        asker: &Asker,
        authority: &str,
    ) -> Result<Outcome, Refusal> {
        self.backend.witness(&call);
        let id = || {
            call.ids.task.as_deref().ok_or(Refusal::new(
                Code::InvalidParams,
                "the request names no task",
            ))
        };
        let unsupported = |message| Err(Refusal::new(Code::UnsupportedOperation, message));
        Ok(match call.operation {
            operation if operation.streams() && !self.offer.streams => {
                return unsupported("this agent does not stream");
            }
            Operation::Send | Operation::Stream => self.send(call, asker).await?,
            Operation::Subscribe => Outcome::Stream(self.backend.subscribe(id()?).await?),
            Operation::Get => {
                let length = history_length(&call, &call.params)?;
                Outcome::Result(asker.task(&with_history(self.backend.task(id()?).await?, length)))
            }
            Operation::Cancel => Outcome::Result(asker.task(&self.backend.cancel(id()?).await?)),
            Operation::List if call.protocol.version < Version::V10 => {
                return Err(Refusal::new(
                    Code::MethodNotFound,
                    "tasks can be listed only in A2A 1.0",
                ));
            }
            Operation::List => Outcome::Result(self.list(&call.params, asker).await?),
            Operation::ExtendedCard => match self.offer.extended_card(authority) {
                Some(card) => Outcome::Result(card),
                None => return unsupported("this agent has no extended card"),
            },
            Operation::SetPush
            | Operation::GetPush
            | Operation::ListPush
            | Operation::DeletePush => Outcome::Result(self.configure_push(&call, id()?).await?),
        })
    }

    async fn send(&self, call: Call, asker: &Asker) -> Result<Outcome, Refusal> {
        let waiting = call.waiting();
        let length = history_length(&call, &call.params["configuration"])?;
        let message = valid(call.message)?;
        let shape = call.protocol.shape();
        let config = call.params["configuration"]
            .get(shape.webhook_key())
            .filter(|config| config.is_object());
        let webhook = config
            .map(|config| {
                self.require_push()
                    .and(Webhook::read(config.clone(), shape))
            })
            .transpose()?;
        let mut updates = self.backend.start(message, call.ids).await?;
        if let Some(task) = &updates.ids.task {
            self.resume_push(task, webhook);
        }
        if waiting == Waiting::Stream {
            return Ok(Outcome::Stream(updates));
        }
        let mut has_task = false;
        while let Some(update) = updates.stream.next().await {
            match (&update, update.item()) {
                (Update::Cut, _) => {
                    updates.stream = futures_util::stream::iter([Update::Cut]).boxed();
                    return Ok(Outcome::Stream(updates));
                }
                (Update::Error(refusal), _) => return Err(refusal.clone()),
                (_, Some(message @ Item::Message(_))) if !has_task => {
                    return Ok(Outcome::Result(asker.item(&updates.ids, message)));
                }
                (_, Some(Item::Status(status))) if status.state.ends_turn() => break,
                _ if waiting == Waiting::ReturnAtOnce => break,
                _ => has_task = true,
            }
        }
        let task = self
            .backend
            .task(updates.ids.task.as_deref().unwrap_or_default())
            .await?;
        Ok(Outcome::Result(asker.item(
            &updates.ids,
            &Item::Task(with_history(task, length)),
        )))
    }

    async fn list(&self, params: &Value, asker: &Asker) -> Result<Value, Refusal> {
        let query = listing::query(params)?;
        let page = self.backend.list(&query).await?;
        let tasks = page.tasks.into_iter().map(|mut task| {
            task.artifacts.retain(|_| query.include_artifacts);
            asker.task(&with_history(task, query.history_length))
        });
        let tasks: Vec<_> = tasks.collect();
        Ok(
            json!({"tasks": tasks, "nextPageToken": page.next_token, "pageSize": query.page_size, "totalSize": page.total}),
        )
    }
}

/// Before 1.0, 0 means no limit.
fn history_length(call: &Call, params: &Value) -> Result<Option<u32>, Refusal> {
    Ok(listing::count(params, "historyLength")?
        .filter(|length| *length > 0 || call.protocol.version == Version::V10))
}

fn valid(message: Option<Message>) -> Result<Message, Refusal> {
    let is_unreadable = |part: &Part| {
        matches!(
            part,
            Part::File(File {
                content: FileContent::Unreadable,
                ..
            })
        )
    };
    let cause = match message {
        None => "the request has no message with parts",
        Some(message) if message.id.is_empty() => "the message has no `messageId`",
        Some(message) if message.parts.iter().any(is_unreadable) => {
            "a file has neither a URL nor bytes in base64"
        }
        Some(message) => return Ok(message),
    };
    Err(Refusal::new(Code::InvalidParams, cause))
}

fn with_history(mut task: Task, length: Option<u32>) -> Task {
    task.history.drain(
        ..length.map_or(0, |length| {
            task.history.len().saturating_sub(length as usize)
        }),
    );
    task
}
