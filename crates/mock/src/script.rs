//! What the mock says and when, apart from any version or binding.

use std::sync::Arc;
use std::time::Duration;

use a2alab_http::player::Fault;
use a2alab_wire::a2a::types::Part;
use a2alab_wire::state::State;
use axum::http::StatusCode;
use serde_json::{Map, Value};

pub(super) const ANSWER: &str =
    "The capital of Norway is Oslo. It lies at the head of a long fjord.";

/// What the mock does in one turn of a task.
#[derive(Clone, Debug)]
pub(super) struct TurnScript {
    /// With an error status, the message is refused and no task starts.
    pub status: StatusCode,
    /// False if the reply is one bare Message.
    pub has_task: bool,
    /// The faults that the player puts on each event stream of this turn.
    pub transport_faults: Vec<Fault>,
    /// What comes before the answer: usually the task, and `working`.
    pub opening: Vec<TimedAction>,
    pub chunks: Vec<TimedAction>,
    /// What comes after the answer: usually `completed`.
    pub closing: Vec<TimedAction>,
    /// The pause before each chunk that is added.
    pub delay: Duration,
}

/// An action, and the pause before it.
#[derive(Clone, Debug)]
pub(super) struct TimedAction {
    pub wait: Duration,
    pub action: ScriptAction,
    /// Damages the SSE frame once it is written.
    pub tamper: Option<fn(&str) -> String>,
}

/// One thing that the mock sends or does.
#[derive(Clone, Debug)]
pub(super) enum ScriptAction {
    Task,
    Status(State, Option<String>),
    Message(String),
    Chunk(ScriptedChunk),
    Error(String),
    /// Writes this text into the event stream as it is.
    Raw(String),
    /// Drops the connection.
    Cut,
}

/// One update of an artifact.
#[derive(Clone, Debug)]
pub(super) struct ScriptedChunk {
    pub name: Arc<str>,
    /// A number that gives artifacts of one name different ids.
    pub serial: usize,
    pub text: ChunkContent,
    pub append: bool,
    pub last: bool,
    pub metadata: Option<Arc<Map<String, Value>>>,
}

/// What one scripted chunk holds.
#[derive(Clone, Debug)]
pub(super) enum ChunkContent {
    Fixed(String),
    /// The user's own message.
    Prompt,
    /// Data or a file, in place of text.
    Part(Box<Part>),
}

impl ChunkContent {
    /// Returns the text, which is empty unless it is fixed.
    pub fn fixed(&self) -> &str {
        match self {
            Self::Fixed(text) => text,
            Self::Prompt | Self::Part(_) => "",
        }
    }
}

impl<T: Into<String>> From<T> for ChunkContent {
    fn from(text: T) -> Self {
        Self::Fixed(text.into())
    }
}

impl From<ScriptAction> for TimedAction {
    fn from(action: ScriptAction) -> Self {
        Self {
            wait: Duration::ZERO,
            action,
            tamper: None,
        }
    }
}

impl ScriptedChunk {
    /// Makes an artifact that is sent in one piece.
    pub fn whole(name: &str, text: impl Into<ChunkContent>) -> Self {
        Self {
            name: name.into(),
            serial: 0,
            text: text.into(),
            append: false,
            last: true,
            metadata: None,
        }
    }
}

impl TurnScript {
    /// Makes a healthy turn: the built-in sentence, or this many numbered chunks.
    pub fn built_in(chunks: Option<u32>, delay: Duration) -> Self {
        let mut script = Self {
            status: StatusCode::OK,
            has_task: true,
            transport_faults: Vec::new(),
            opening: vec![
                ScriptAction::Task.into(),
                ScriptAction::Status(State::Working, None).into(),
            ],
            chunks: Vec::new(),
            closing: vec![ScriptAction::Status(State::Completed, None).into()],
            delay,
        };
        match chunks {
            Some(count) => script.say((1..=count).map(|number| format!("chunk-{number} "))),
            None => script.say(ANSWER.split_inclusive(' ')),
        }
        script
    }

    /// Puts a transport fault on this turn.
    ///
    /// A stall goes into the script's own times, since a task's state follows from those. So it
    /// also shows in blocking sends, to every subscriber, and on every binding.
    pub fn inject(&mut self, fault: Fault) {
        let Fault::Stall(stall) = fault else {
            return self.transport_faults.push(fault);
        };
        for (index, timed) in self.chunks.iter_mut().enumerate() {
            timed.wait = stall.pause_before(index, timed.wait);
        }
    }

    /// Makes `texts` the answer: one artifact, appended to and sealed.
    pub fn say(&mut self, texts: impl IntoIterator<Item = impl Into<ChunkContent>>) {
        let chunk = |(index, text)| ScriptedChunk {
            append: index > 0,
            last: false,
            ..ScriptedChunk::whole("answer", text)
        };
        let timed = |chunk| TimedAction {
            wait: self.delay,
            action: ScriptAction::Chunk(chunk),
            tamper: None,
        };
        self.chunks = texts
            .into_iter()
            .enumerate()
            .map(chunk)
            .map(timed)
            .collect();
        if let Some(last) = self.chunks_mut().next_back() {
            last.last = true;
        }
    }

    pub fn chunks_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut ScriptedChunk> {
        self.chunks.iter_mut().filter_map(|timed| {
            if let ScriptAction::Chunk(chunk) = &mut timed.action {
                Some(chunk)
            } else {
                None
            }
        })
    }

    pub fn texts(&mut self) -> Vec<ChunkContent> {
        self.chunks_mut().map(|chunk| chunk.text.clone()).collect()
    }

    pub fn answer(&mut self) -> String {
        self.chunks_mut().map(|chunk| chunk.text.fixed()).collect()
    }

    /// Returns the action at `index`, counted over the whole turn.
    pub fn action(&self, index: usize) -> Option<&TimedAction> {
        self.opening
            .iter()
            .chain(&self.chunks)
            .chain(&self.closing)
            .nth(index)
    }

    pub fn actions_mut(&mut self) -> impl Iterator<Item = &mut TimedAction> {
        self.opening
            .iter_mut()
            .chain(&mut self.chunks)
            .chain(&mut self.closing)
    }

    /// Returns whether the turn does something that has no counterpart in gRPC.
    pub fn depends_on_http(&self) -> bool {
        let mut actions = self.opening.iter().chain(&self.chunks).chain(&self.closing);
        !self.status.is_success()
            || !self.transport_faults.is_empty()
            || actions.any(|timed| {
                timed.tamper.is_some()
                    || matches!(&timed.action, ScriptAction::Raw(bytes) if !bytes.is_empty())
            })
    }

    /// Returns whether the answer opens with the user's message.
    pub fn echoes_the_prompt(&self) -> bool {
        self.chunks.iter().take(8).any(|timed| {
            matches!(
                timed.action,
                ScriptAction::Chunk(ScriptedChunk {
                    text: ChunkContent::Prompt,
                    ..
                })
            )
        })
    }
}
