//! One completion: tool notices that wait for a decision, and then the answer.

use std::sync::Arc;

use a2alab_http::serve;
use a2alab_http::serve::Rejection;
use a2alab_server::{Backend, TaskUpdate};
use a2alab_wire::a2a::types::{Ids, Item, Message, text_of};
use a2alab_wire::protocols::nova;
use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::{Nova, SharedNova, frame, read_json};

pub(super) async fn complete(State(nova): SharedNova, body: Body) -> Result<Response, Rejection> {
    let prompt = nova::ID.prompt(&read_json(body).await?).unwrap_or_default();
    let (frames, mut queued) = mpsc::channel(16);
    // It runs on a task of its own, since a disconnect does not release a waiting call.
    tokio::spawn(NovaCompletion { nova, frames }.run(prompt));
    Ok(serve::event_stream(stream::poll_fn(move |context| {
        queued.poll_recv(context)
    })))
}

struct NovaCompletion {
    nova: Arc<Nova>,
    frames: mpsc::Sender<String>,
}

impl NovaCompletion {
    async fn send(&self, json: Value) {
        _ = self.frames.send(frame(&json)).await;
    }

    async fn run(self, prompt: String) {
        let (mut answer, last_call_ran) = self.call_tools().await;
        self.nova.remember("user", prompt.clone());
        let Ok(mut updates) = self
            .nova
            .tasks
            .start(Message::of_text("", true, prompt), Ids::default())
            .await
        else {
            return self
                .send(json!({"error": "the agent crashed before it could reply"}))
                .await;
        };
        if !last_call_ran && !answer.is_empty() {
            self.send(json!({"message": answer})).await;
        }
        while let Some(update) = updates.stream.next().await {
            if std::mem::take(&mut self.nova.state.lock().stop_requested) || self.frames.is_closed()
            {
                return;
            }
            let text = match update {
                TaskUpdate::Item(Item::Artifact { artifact, .. }) => text_of(&artifact.parts),
                TaskUpdate::Item(Item::Message(message)) => message.text(),
                TaskUpdate::Item(Item::Status(status)) => {
                    let text = status.message.as_ref().map(Message::text);
                    if status.state.is_failure() {
                        let error = text.unwrap_or_else(|| status.state.to_string());
                        return self.send(json!({"error": error})).await;
                    }
                    // Nova has no states, so a question is a reply like any other.
                    match text.filter(|_| status.state.is_interrupted()) {
                        Some(question) => question,
                        None => continue,
                    }
                }
                TaskUpdate::Error(refusal) => {
                    return self.send(json!({"error": refusal.message})).await;
                }
                TaskUpdate::Cut => return,
                _ => continue,
            };
            answer += &text;
            if !last_call_ran {
                self.send(json!({"message": text})).await;
            }
        }
        self.nova.remember("assistant", answer.clone());
        let last = if last_call_ran {
            json!({"message": format!("{0}{answer}{0}", nova::RULE)})
        } else {
            json!({"finish_reason": "stop", "message": ""})
        };
        self.send(last).await;
    }

    /// Asks for a decision on each tool. Returns a sentence on each, and whether the last call ran.
    async fn call_tools(&self) -> (String, bool) {
        let mut report = String::new();
        let mut ran = false;
        for tool in &self.nova.tools {
            let id = format!("op_0x{}", &uuid::Uuid::new_v4().simple().to_string()[..10]);
            let (decide, decision) = oneshot::channel();
            self.nova.state.lock().pending.insert(id.clone(), decide);
            let message = format!("{}{tool}", nova::TOOL_NOTICE);
            let notice = json!({
                "kind": "tool_call",
                "message": message,
                "operation_id": id,
                "status": "pending",
            });
            self.send(notice).await;
            let Ok(approved) = decision.await else {
                return (report, false);
            };
            ran = approved;
            report += &format!("{tool} {}. ", if approved { "ran" } else { "was denied" });
        }
        (report, ran)
    }
}
