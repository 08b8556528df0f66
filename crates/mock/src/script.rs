//! What the mock says and when, apart from any version or binding.

use std::sync::Arc;
use std::time::Duration;

use a2alab_http::serve::EVENT_STREAM;
use a2alab_wire::a2a::types::Part;
use a2alab_wire::state::State;
use axum::http::StatusCode;
use serde_json::{Map, Value};

use super::file::When;

const ANSWER: &str = "The capital of Norway is Oslo. It lies at the head of a long fjord.";

/// The reply to one kind of message.
#[derive(Debug)]
pub(super) struct Scene {
    pub when: When,
    /// Each but the last ends by asking the user.
    pub turns: Vec<Arc<Script>>,
}

#[derive(Clone, Debug)]
pub(super) struct Script {
    pub status: StatusCode,
    pub media_type: &'static str,
    pub opening: Vec<Beat>,
    pub chunks: Vec<Beat>,
    pub closing: Vec<Beat>,
    pub delay: Duration,
}

#[derive(Clone, Debug)]
pub(super) struct Beat {
    /// The pause before it.
    pub wait: Duration,
    pub action: Action,
    /// Damages the SSE frame once it is written.
    pub tamper: Option<fn(&str) -> String>,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Task,
    Status(State, Option<String>),
    Message(String),
    Chunk(Chunk),
    Error(String),
    Raw(String),
    Cut,
}

#[derive(Clone, Debug)]
pub(super) struct Chunk {
    pub name: Arc<str>,
    /// Tells apart artifacts of one name.
    pub serial: usize,
    pub text: Text,
    pub append: bool,
    pub last: bool,
    pub metadata: Option<Arc<Map<String, Value>>>,
}

#[derive(Clone, Debug)]
pub(super) enum Text {
    Fixed(String),
    /// The user's own message.
    Prompt,
    /// Data or a file, in place of text.
    Part(Box<Part>),
}

impl Text {
    pub fn fixed(&self) -> &str {
        match self {
            Self::Fixed(text) => text,
            Self::Prompt | Self::Part(_) => "",
        }
    }
}

impl<T: Into<String>> From<T> for Text {
    fn from(text: T) -> Self {
        Self::Fixed(text.into())
    }
}

impl From<Action> for Beat {
    fn from(action: Action) -> Self {
        Self {
            wait: Duration::ZERO,
            action,
            tamper: None,
        }
    }
}

impl Chunk {
    /// An artifact that is sent in one piece.
    pub fn whole(name: &str, text: impl Into<Text>) -> Self {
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

impl Script {
    pub fn built_in(chunks: Option<u32>, delay: Duration) -> Self {
        let mut script = Self {
            status: StatusCode::OK,
            media_type: EVENT_STREAM,
            opening: vec![
                Action::Task.into(),
                Action::Status(State::Working, None).into(),
            ],
            chunks: Vec::new(),
            closing: vec![Action::Status(State::Completed, None).into()],
            delay,
        };
        match chunks {
            Some(count) => script.say((1..=count).map(|number| format!("chunk-{number} "))),
            None => script.say(ANSWER.split_inclusive(' ')),
        }
        script
    }

    /// Makes `texts` the answer: one artifact, appended to and sealed.
    pub fn say(&mut self, texts: impl IntoIterator<Item = impl Into<Text>>) {
        let chunk = |(index, text)| Chunk {
            append: index > 0,
            last: false,
            ..Chunk::whole("answer", text)
        };
        let beat = |chunk| Beat {
            wait: self.delay,
            action: Action::Chunk(chunk),
            tamper: None,
        };
        self.chunks = texts.into_iter().enumerate().map(chunk).map(beat).collect();
        if let Some(last) = self.each_chunk().next_back() {
            last.last = true;
        }
    }

    pub fn each_chunk(&mut self) -> impl DoubleEndedIterator<Item = &mut Chunk> {
        self.chunks.iter_mut().filter_map(|beat| {
            if let Action::Chunk(chunk) = &mut beat.action {
                Some(chunk)
            } else {
                None
            }
        })
    }

    pub fn texts(&mut self) -> Vec<Text> {
        self.each_chunk().map(|chunk| chunk.text.clone()).collect()
    }

    pub fn answer(&mut self) -> String {
        self.each_chunk().map(|chunk| chunk.text.fixed()).collect()
    }

    pub fn beat(&self, index: usize) -> Option<&Beat> {
        self.opening
            .iter()
            .chain(&self.chunks)
            .chain(&self.closing)
            .nth(index)
    }

    pub fn beats_mut(&mut self) -> impl Iterator<Item = &mut Beat> {
        self.opening
            .iter_mut()
            .chain(&mut self.chunks)
            .chain(&mut self.closing)
    }

    /// It does something that has no counterpart in gRPC.
    pub fn depends_on_http(&self) -> bool {
        let mut beats = self.opening.iter().chain(&self.chunks).chain(&self.closing);
        !self.status.is_success()
            || self.media_type != EVENT_STREAM
            || beats.any(|beat| {
                beat.tamper.is_some()
                    || matches!(&beat.action, Action::Raw(bytes) if !bytes.is_empty())
            })
    }

    pub fn echoes_the_prompt(&self) -> bool {
        self.chunks.iter().take(8).any(|beat| {
            matches!(
                beat.action,
                Action::Chunk(Chunk {
                    text: Text::Prompt,
                    ..
                })
            )
        })
    }
}
