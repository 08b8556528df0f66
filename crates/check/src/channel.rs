//! What some content is, going by its flags or its artifact's name.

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

/// A set of channels.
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
    pub fn non_answer(self) -> Option<Channel> {
        if self.0 == 0 {
            None
        } else {
            self.iter()
                .next()
                .filter(|channel| *channel != Channel::Answer)
        }
    }
}
