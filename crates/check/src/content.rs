//! Sorts an event's parts into text for the user and everything that is flagged otherwise.

use std::borrow::Cow;

use a2alab_wire::event::{Artifact, Body, Event, Kind, Part};
use a2alab_wire::json::{Json, Span};
use a2alab_wire::state::State;

use crate::conventions::{ActiveConventions, Role};
use crate::timeline::ToolActivity;

/// What a flag or an artifact's name says that some content is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Answer,
    Error,
    Thought,
    Tool,
    Plan,
    Narration,
}

impl Channel {
    pub const ALL: [Self; 6] = [
        Self::Answer,
        Self::Error,
        Self::Thought,
        Self::Tool,
        Self::Plan,
        Self::Narration,
    ];

    pub fn name(self) -> &'static str {
        ["answer", "error", "thought", "tool", "plan", "narration"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Channels(u8);

impl Channels {
    pub fn with(self, channel: Channel) -> Self {
        Self(self.0 | 1 << channel as u8)
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn has(self, channel: Channel) -> bool {
        self.with(channel) == self
    }

    pub fn iter(self) -> impl Iterator<Item = Channel> {
        Channel::ALL
            .into_iter()
            .filter(move |channel| self.has(*channel))
    }

    /// Where content with these flags belongs, if not in the answer.
    fn aside(self) -> Option<Channel> {
        if self.0 == 0 {
            None
        } else {
            self.iter()
                .next()
                .filter(|channel| *channel != Channel::Answer)
        }
    }
}

/// The parts of one message or one artifact.
#[derive(Debug, Default)]
pub struct Content<'a> {
    /// The text meant for the user.
    pub text: Cow<'a, str>,
    /// The first part that `text` came from.
    pub span: Span,
    pub asides: Vec<Aside<'a>>,
    pub flags: Channels,
    pub role: Role,
    /// There is data or a file meant for the user.
    pub has_attachment: bool,
    pub tools: Vec<ToolActivity>,
}

#[derive(Debug)]
pub struct Aside<'a> {
    pub channel: Channel,
    pub text: &'a str,
    pub span: Span,
}

impl Content<'_> {
    pub fn has_any_text(&self) -> bool {
        !self.text.trim_start().is_empty()
            || self
                .asides
                .iter()
                .any(|aside| !aside.text.trim_start().is_empty())
    }
}

/// An event's content: that of the agent's message, and that of each artifact in order.
#[derive(Debug, Default)]
pub struct ClassifiedEvent<'a> {
    pub message: Content<'a>,
    pub artifacts: Vec<Content<'a>>,
}

impl<'a> ClassifiedEvent<'a> {
    pub fn new(event: &'a Event<'a>, conventions: &ActiveConventions) -> Self {
        // A Task's metadata describes the whole task, not each thing in it.
        let shared = event.metadata.filter(|_| event.kind != Kind::Task);
        let shared_flags = conventions.flags(shared);
        let artifacts = event
            .artifacts
            .iter()
            .map(|artifact| sort_artifact(artifact, shared_flags, conventions));
        let mut sorted = Self {
            artifacts: artifacts.collect(),
            ..Self::default()
        };

        let message = event.message.as_ref().filter(|message| !message.from_user);
        if let Some(message) = message {
            let is_progress = event.state() == Some(State::Working);
            let flags = shared_flags.union(conventions.flags(message.metadata));
            sorted.message = sort_parts(&message.parts, flags, is_progress, conventions);
        }
        if event.kind != Kind::Artifact && sorted.message.tools.is_empty() {
            let own = message.and_then(|message| message.metadata);
            let flagged = [shared, own]
                .into_iter()
                .flatten()
                .find(|json| conventions.flags(Some(*json)).has(Channel::Tool));
            sorted
                .message
                .tools
                .extend(flagged.map(|metadata| ToolActivity::read(None, Some(metadata))));
        }
        let waiting = event.approval.iter().map(|call| ToolActivity {
            name: call.tool.clone(),
            is_result: false,
        });
        sorted.message.tools.extend(waiting);
        sorted
    }

    pub fn iter(&self) -> impl Iterator<Item = &Content<'a>> {
        std::iter::once(&self.message).chain(&self.artifacts)
    }
}

fn sort_artifact<'a>(
    artifact: &'a Artifact<'a>,
    shared: Channels,
    conventions: &ActiveConventions,
) -> Content<'a> {
    let role = artifact
        .name
        .as_deref()
        .map_or(Role::Unlisted, |name| conventions.role(name));
    let mut flags = shared.union(conventions.flags(artifact.metadata));
    if let Role::Aside(channel) = role {
        flags = flags.with(channel);
    }
    let mut content = sort_parts(&artifact.parts, flags, false, conventions);
    content.role = role;
    if content.tools.is_empty() && flags.has(Channel::Tool) {
        content.tools.push(ToolActivity::announced_by(artifact));
    }
    content
}

pub fn sort_parts<'a>(
    parts: &'a [Part<'a>],
    shared: Channels,
    is_progress: bool,
    conventions: &ActiveConventions,
) -> Content<'a> {
    let mut content = Content {
        flags: shared,
        ..Content::default()
    };
    for part in parts {
        let flags = shared.union(conventions.flags(part.metadata));
        content.flags = content.flags.union(flags);
        match (&part.body, flags.aside()) {
            (Body::Text(text), Some(channel)) => content.asides.push(Aside {
                channel,
                text,
                span: part.span,
            }),
            (Body::Text(text), None) if content.text.is_empty() => {
                (content.text, content.span) = (Cow::Borrowed(&**text), part.span)
            }
            (Body::Text(text), None) => content.text.to_mut().push_str(text),
            (Body::Data(data), aside)
                if aside == Some(Channel::Tool) || (is_progress && is_tool_shaped(*data)) =>
            {
                content
                    .tools
                    .push(ToolActivity::read(Some(*data), part.metadata));
            }
            (_, aside) => content.has_attachment |= aside.is_none(),
        }
    }
    content
}

/// Most frameworks report a call in a progress message as `{name, args}`, with no flag.
fn is_tool_shaped(data: Json<'_>) -> bool {
    let has_any = |keys: &[&str]| keys.iter().any(|key| data.get(key).is_some());
    has_any(&["tool_name", "toolName", "tool_calls", "tool_results"])
        || (has_any(&["name"]) && has_any(&["args", "arguments", "response"]))
}
