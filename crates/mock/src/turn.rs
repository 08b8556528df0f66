//! Fills in a script for one message. It gives events and their times, and does no waiting.

use std::sync::Arc;
use std::time::Duration;

use a2alab_server::{Code, Refusal, TaskUpdate};
use a2alab_wire::a2a::types::{Artifact, Item, Message, Part, Status, Task};
use a2alab_wire::state::State;
use jiff::Timestamp;

use super::script::{ChunkContent, ScriptAction, ScriptedChunk, TurnScript};

/// One message and the reply to it. The task's state at any time follows from this alone.
#[derive(Debug)]
pub(super) struct ScriptedTurn {
    pub script: Arc<TurnScript>,
    /// The task when the message had just come.
    pub opening: Task,
    /// A random text that makes the ids of this reply's messages and artifacts unique.
    nonce: String,
    prompt: String,
    pub began: Timestamp,
}

/// How far a turn has been played.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TurnPosition {
    /// The index of the next action.
    index: usize,
    elapsed: Duration,
}

impl ScriptedTurn {
    /// Begins a turn. `task` is as the last turn left it, or has only its ids.
    pub fn new(
        script: Arc<TurnScript>,
        mut task: Task,
        mut message: Message,
        began: Timestamp,
    ) -> Self {
        let mut prompt = message.text();
        // Echoing a mere greeting is no fault, so a short message is first put in a sentence.
        if script.echoes_the_prompt() && prompt.chars().count() < 20 {
            prompt = format!("Reply to this message: {prompt}");
            message.parts = vec![Part::Text(prompt.clone())];
        }
        task.history.extend(task.status.message.take());
        task.history.push(message);
        let nonce = uuid::Uuid::new_v4().to_string()[..8].to_owned();
        let mut turn = Self {
            script,
            opening: task,
            nonce,
            prompt,
            began,
        };
        turn.opening.status = turn.status(State::Submitted, None, TurnPosition::default());
        turn
    }

    /// Returns when the next event is due, counted from the message.
    pub fn due(&self, position: TurnPosition) -> Option<Duration> {
        let next = self.script.action(position.index)?;
        Some(position.elapsed.saturating_add(next.wait))
    }

    /// Returns the next event, and moves `position` past it.
    pub fn next(&self, position: &mut TurnPosition) -> Option<TaskUpdate> {
        let timed = self.script.action(position.index)?;
        *position = TurnPosition {
            index: position.index + 1,
            elapsed: self.due(*position)?,
        };
        let item = match &timed.action {
            ScriptAction::Task => Item::Task(self.opening.clone()),
            ScriptAction::Status(state, text) => {
                Item::Status(self.status(*state, text.as_deref(), *position))
            }
            ScriptAction::Message(text) => Item::Message(self.message(text, *position)),
            ScriptAction::Chunk(chunk) => Item::Artifact {
                artifact: self.artifact(chunk),
                append: chunk.append,
                last_chunk: chunk.last,
            },
            ScriptAction::Error(message) => {
                return Some(TaskUpdate::Error(Refusal::new(Code::Internal, message)));
            }
            ScriptAction::Raw(text) => return Some(TaskUpdate::Raw(text.clone())),
            ScriptAction::Cut => return Some(TaskUpdate::Cut),
        };
        Some(match timed.tamper {
            Some(tamper) => TaskUpdate::Tampered(item, tamper),
            None => TaskUpdate::Item(item),
        })
    }

    /// Returns the task once everything that is due within `elapsed` has happened.
    pub fn task_after(&self, elapsed: Duration) -> (Task, TurnPosition) {
        let mut task = self.opening.clone();
        let mut position = TurnPosition::default();
        while self.due(position).is_some_and(|due| due <= elapsed) {
            match self.next(&mut position) {
                Some(TaskUpdate::Item(item) | TaskUpdate::Tampered(item, _)) => task.apply(item),
                Some(TaskUpdate::Error(error)) => {
                    task.status = self.status(State::Failed, Some(&error.message), position)
                }
                _ => {}
            }
        }
        (task, position)
    }

    /// Returns the status of the task if it was canceled after `elapsed`.
    pub fn canceled(&self, elapsed: Duration) -> Status {
        self.status(State::Canceled, None, TurnPosition { index: 0, elapsed })
    }

    fn message(&self, text: &str, position: TurnPosition) -> Message {
        Message::of_text(
            format!("{}-{}", self.nonce, position.index),
            false,
            self.filled(text),
        )
    }

    fn status(&self, state: State, text: Option<&str>, position: TurnPosition) -> Status {
        let time = self
            .began
            .checked_add(position.elapsed)
            .unwrap_or(self.began);
        Status {
            state,
            message: text.map(|text| self.message(text, position)),
            timestamp: Some(format!("{time:.3}")),
        }
    }

    fn artifact(&self, chunk: &ScriptedChunk) -> Artifact {
        let part = match &chunk.text {
            ChunkContent::Fixed(text) => Part::Text(self.filled(text)),
            ChunkContent::Prompt => Part::Text(self.prompt.clone()),
            ChunkContent::Part(part) => (**part).clone(),
        };
        Artifact {
            id: format!("{}-{}-{}", chunk.name, self.nonce, chunk.serial),
            name: Some(chunk.name.to_string()),
            parts: vec![part],
            metadata: chunk.metadata.as_deref().cloned().unwrap_or_default(),
        }
    }

    /// Replaces `{{message}}` with the user's message.
    fn filled(&self, text: &str) -> String {
        if text.contains('{') {
            text.replace("{{message}}", &self.prompt)
        } else {
            text.to_owned()
        }
    }
}
