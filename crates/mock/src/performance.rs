//! Plays a script for one message. It gives events and their times, and leaves the waiting to its caller.

use std::sync::Arc;
use std::time::Duration;

use a2alab_server::{Code, Refusal, TaskUpdate};
use a2alab_wire::a2a::types::{Artifact, Item, Message, Part, Status, Task};
use a2alab_wire::state::State;
use jiff::Timestamp;

use super::script::{Action, Chunk, Script, Text};

/// One message and the reply to it. With a time, this says all there is to know of the task.
#[derive(Debug)]
pub(super) struct Turn {
    pub script: Arc<Script>,
    /// The task when the message had just come.
    pub opening: Task,
    /// Makes the ids of this reply's messages and artifacts unique.
    nonce: String,
    prompt: String,
    pub began: Timestamp,
}

/// How far a turn has been played.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Position {
    beat: usize,
    elapsed: Duration,
}

impl Turn {
    /// `task` is as the last turn left it, or has only its ids.
    pub fn new(
        script: Arc<Script>,
        mut task: Task,
        mut message: Message,
        began: Timestamp,
    ) -> Self {
        let mut prompt = message.text();
        // Returning a mere greeting is no fault, so the mock acts as an agent that wraps it in a template.
        if script.echoes_the_prompt() && prompt.chars().count() < 20 {
            prompt = format!("Reply to this message: {prompt}");
            message.parts = vec![Part::Text(prompt.clone())];
        }
        task.history
            .extend(task.status.message.take().into_iter().chain([message]));
        let nonce = uuid::Uuid::new_v4().to_string()[..8].to_owned();
        let mut turn = Self {
            script,
            opening: task,
            nonce,
            prompt,
            began,
        };
        turn.opening.status = turn.status(State::Submitted, None, Position::default());
        turn
    }

    /// When the next event is due, counted from the message.
    pub fn due(&self, position: Position) -> Option<Duration> {
        Some(
            position
                .elapsed
                .saturating_add(self.script.beat(position.beat)?.wait),
        )
    }

    pub fn next(&self, position: &mut Position) -> Option<TaskUpdate> {
        let beat = self.script.beat(position.beat)?;
        *position = Position {
            beat: position.beat + 1,
            elapsed: self.due(*position)?,
        };
        let item = match &beat.action {
            Action::Task => Item::Task(self.opening.clone()),
            Action::Status(state, text) => {
                Item::Status(self.status(*state, text.as_deref(), *position))
            }
            Action::Message(text) => Item::Message(self.message(text, *position)),
            Action::Chunk(chunk) => Item::Artifact {
                artifact: self.artifact(chunk),
                append: chunk.append,
                last_chunk: chunk.last,
            },
            Action::Error(message) => {
                return Some(TaskUpdate::Error(Refusal::new(Code::Internal, message)));
            }
            Action::Raw(text) => return Some(TaskUpdate::Raw(text.clone())),
            Action::Cut => return Some(TaskUpdate::Cut),
        };
        Some(match beat.tamper {
            Some(tamper) => TaskUpdate::Tampered(item, tamper),
            None => TaskUpdate::Item(item),
        })
    }

    /// The task once everything that is due within `elapsed` has happened.
    pub fn task_after(&self, elapsed: Duration) -> (Task, Position) {
        let (mut task, mut position) = (self.opening.clone(), Position::default());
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

    pub fn canceled(&self, elapsed: Duration) -> Status {
        self.status(State::Canceled, None, Position { beat: 0, elapsed })
    }

    fn message(&self, text: &str, position: Position) -> Message {
        Message::of_text(
            format!("{}-{}", self.nonce, position.beat),
            false,
            self.filled(text),
        )
    }

    fn status(&self, state: State, text: Option<&str>, position: Position) -> Status {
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

    fn artifact(&self, chunk: &Chunk) -> Artifact {
        let part = match &chunk.text {
            Text::Fixed(text) => Part::Text(self.filled(text)),
            Text::Prompt => Part::Text(self.prompt.clone()),
            Text::Part(part) => (**part).clone(),
        };
        Artifact {
            id: format!("{}-{}-{}", chunk.name, self.nonce, chunk.serial),
            name: Some(chunk.name.to_string()),
            parts: vec![part],
            metadata: chunk.metadata.as_deref().cloned().unwrap_or_default(),
        }
    }

    fn filled(&self, text: &str) -> String {
        if text.contains('{') {
            text.replace("{{message}}", &self.prompt)
        } else {
            text.to_owned()
        }
    }
}
