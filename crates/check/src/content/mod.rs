//! Applies the conventions to an event's deltas, to tell the user's text from everything else.

mod tools;

use a2alab_wire::InlineVec;
use std::borrow::Cow;

use a2alab_wire::decoder::Event;
use a2alab_wire::event::{Block, Body, Content, Delta, Kind, Target, ToolUse};
use a2alab_wire::json::Span;
use a2alab_wire::state::State;

use crate::channel::{Channel, Channels};
use crate::conventions::{ActiveConventions, ArtifactRole};

/// The parts of one message or one artifact, by what they are.
#[derive(Debug, Default)]
pub struct ClassifiedContent<'a> {
    /// The text meant for the user.
    pub text: Cow<'a, str>,
    /// The first part that `text` came from.
    pub span: Span,
    pub non_answer: Vec<NonAnswerText<'a>>,
    pub flags: Channels,
    pub role: ArtifactRole,
    /// There is data or a file meant for the user.
    pub has_attachment: bool,
    pub tools: Vec<ToolUse>,
}

/// A text part that is kept out of the answer.
#[derive(Debug)]
pub struct NonAnswerText<'a> {
    pub channel: Channel,
    pub text: &'a str,
    pub span: Span,
}

/// What an event sends to one artifact.
#[derive(Debug)]
pub struct ArtifactUpdate<'a> {
    pub block: &'a Block<'a>,
    pub sent: &'a Content<'a>,
    pub content: ClassifiedContent<'a>,
}

/// All of an event's new content, classified.
#[derive(Debug, Default)]
pub struct ClassifiedEvent<'a> {
    /// Everything outside artifacts: the agent's message, reasoning and tool calls.
    pub message: ClassifiedContent<'a>,
    pub artifacts: InlineVec<ArtifactUpdate<'a>>,
}

impl<'a> ClassifiedEvent<'a> {
    pub fn new(event: &Event<'a>, conventions: &ActiveConventions) -> Self {
        // A Task's metadata describes the whole task, not each thing in it.
        let event_metadata = if event.kind == Kind::Task {
            None
        } else {
            event.metadata
        };
        let event_flags = conventions.flags(event_metadata);
        let mut message_metadata = None;
        let mut classified = Self::default();

        for delta in event.deltas {
            match delta {
                Delta::Content(sent) => match &sent.target {
                    Target::Block(block) => classified.artifacts.push(ArtifactUpdate::new(
                        block,
                        sent,
                        event_flags,
                        conventions,
                    )),
                    Target::Message {
                        from_user: false, ..
                    } => {
                        let is_progress = event.state() == Some(State::Working);
                        classified
                            .message
                            .add(sent, event_flags, is_progress, conventions);
                        message_metadata = sent.metadata;
                    }
                    Target::Reasoning | Target::Progress => {
                        let flags = event_flags.with(match sent.target {
                            Target::Reasoning => Channel::Thought,
                            _ => Channel::Narration,
                        });
                        classified.message.add(sent, flags, false, conventions);
                    }
                    Target::Message { .. } | Target::History { .. } => {}
                },
                Delta::Tool(tool) => classified.message.tools.push((**tool).clone()),
                Delta::Approval(approval) => {
                    classified.message.tools.push(tools::awaiting(approval))
                }
                _ => {}
            }
        }

        // Some frameworks report a call by metadata alone.
        if event.kind != Kind::Artifact && classified.message.tools.is_empty() {
            let mut all = [event_metadata, message_metadata].into_iter().flatten();
            if let Some(metadata) =
                all.find(|json| conventions.flags(Some(*json)).has(Channel::Tool))
            {
                classified
                    .message
                    .tools
                    .push(tools::read_metadata(Some(metadata)));
            }
        }
        classified
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &ClassifiedContent<'a>> {
        std::iter::once(&self.message).chain(self.artifacts.iter().map(|update| &update.content))
    }
}

impl<'a> ArtifactUpdate<'a> {
    #[inline]
    fn new(
        block: &'a Block<'a>,
        sent: &'a Content<'a>,
        mut flags: Channels,
        conventions: &ActiveConventions,
    ) -> Self {
        let role = block
            .name
            .map_or(ArtifactRole::Unlisted, |name| conventions.role(name));
        if let ArtifactRole::NonAnswer(channel) = role {
            flags = flags.with(channel);
        }
        let mut content = ClassifiedContent {
            role,
            ..ClassifiedContent::default()
        };
        let flags = content.add(sent, flags, false, conventions);
        if content.tools.is_empty() && flags.has(Channel::Tool) {
            content
                .tools
                .push(tools::announced_by(block, sent.metadata));
        }
        Self {
            block,
            sent,
            content,
        }
    }
}

impl<'a> ClassifiedContent<'a> {
    /// Classifies content that no event's flags apply to, such as a message in a task's history.
    pub fn of(sent: &'a Content<'a>, conventions: &ActiveConventions) -> Self {
        let mut content = Self::default();
        content.add(sent, Channels::default(), false, conventions);
        content
    }

    pub fn has_text_apart_from_errors(&self) -> bool {
        let is_other_text = |other: &NonAnswerText<'_>| {
            other.channel != Channel::Error && !other.text.trim_start().is_empty()
        };
        !self.text.trim_start().is_empty() || self.non_answer.iter().any(is_other_text)
    }

    /// Returns the text that is flagged as an error.
    pub fn error_text(&self) -> String {
        let errors = self
            .non_answer
            .iter()
            .filter(|other| other.channel == Channel::Error);
        errors.map(|error| error.text).collect()
    }

    /// Takes in the parts of `sent`, and returns the flags that apply to all of them.
    #[inline]
    fn add(
        &mut self,
        sent: &'a Content<'a>,
        inherited: Channels,
        is_progress: bool,
        conventions: &ActiveConventions,
    ) -> Channels {
        let shared = inherited.union(conventions.flags(sent.metadata));
        self.flags = self.flags.union(shared);
        for part in sent.parts.iter() {
            let flags = shared.union(conventions.flags(part.metadata));
            self.flags = self.flags.union(flags);
            match (&part.body, flags.non_answer()) {
                (Body::Text(text), Some(channel)) => self.non_answer.push(NonAnswerText {
                    channel,
                    text,
                    span: part.span,
                }),
                (Body::Text(text), None) if self.text.is_empty() => {
                    self.text = Cow::Borrowed(text);
                    self.span = part.span;
                }
                (Body::Text(text), None) => self.text.to_mut().push_str(text),
                (Body::Data(data), channel)
                    if channel == Some(Channel::Tool)
                        || (is_progress && tools::looks_like_one(*data)) =>
                {
                    self.tools.extend(tools::read_data(*data, part.metadata));
                }
                (_, channel) => self.has_attachment |= channel.is_none(),
            }
        }
        shared
    }
}
