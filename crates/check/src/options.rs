//! The settings with which an exchange is read and judged.

use std::time::Duration;

use a2alab_wire::MIB;
use a2alab_wire::frames::DEFAULT_MAX_EVENT_SIZE;

use crate::conventions::ActiveConventions;
use crate::rule::Rule;
use crate::severity::Severity;

/// How an exchange is judged, and what is kept of it.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub conventions: ActiveConventions,
    pub limits: Limits,
    /// Rules whose findings are not reported.
    pub allow: Vec<&'static Rule>,
    /// Rules whose findings are errors.
    pub deny: Vec<&'static Rule>,
    /// Reports every warning as an error.
    pub deny_warnings: bool,
    /// Keeps a timeline row for every event, up to the timeline's own limit.
    pub keep_timeline: bool,
    /// Predicts what each client would show, for which the whole body is kept.
    pub mirror_clients: bool,
    /// Keeps not even a small body, so findings do not say which clients they hurt.
    pub keep_no_body: bool,
    /// Keeps the whole task, with its data, files and history, for a caller that wants more than
    /// text.
    pub keep_task: bool,
    /// With `keep_task`, keeps null in the place of each data or file part of an artifact.
    pub skip_attachments: bool,
    /// With `keep_task`, also keeps what happens in the turn until the caller takes it.
    pub keep_turn_events: bool,
}

impl Options {
    /// Returns the severity to report `rule` at, given the one that it has under the conventions.
    /// `None` means that it is not reported.
    pub(crate) fn severity(&self, rule: &Rule, usual: Option<Severity>) -> Option<Severity> {
        if self.allow.contains(&rule) {
            None
        } else if self.deny.contains(&rule)
            || (self.deny_warnings && usual == Some(Severity::Warning))
        {
            Some(Severity::Error)
        } else {
            usual
        }
    }
}

/// The limits on time and size that the rules hold an agent to.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The longest wait for the first text.
    pub first_content: Duration,
    /// The longest silence between two events.
    pub gap: Duration,
    /// The longest time for the whole reply. With `None`, it depends on whether tools ran.
    pub total: Option<Duration>,
    /// The largest event, in bytes. The other limits on size follow from it.
    pub event_size: usize,
    /// The most artifacts of one stream.
    pub artifacts: usize,
}

impl Limits {
    /// How long a stream may stay open once its task is over.
    pub const CLOSE_GRACE: Duration = Duration::from_secs(2);
    /// The most artifacts of one stream, for a command that holds several streams at once.
    pub const FEWER_ARTIFACTS: usize = 50_000;
    const MIN_TEXT_SIZE: usize = 16 * MIB;
    const MIN_ATTACHMENT_SIZE: usize = 32 * MIB;
    const DEFAULT_TOTAL: Duration = Duration::from_secs(20);
    const DEFAULT_TOTAL_WITH_TOOLS: Duration = Duration::from_secs(120);

    /// Returns the most bytes that are read of one response, after any compression is undone.
    #[inline]
    pub fn body_size(&self) -> usize {
        self.attachment_size().saturating_mul(2)
    }

    /// Returns the most bytes of data, files and tool calls that one stream may hold.
    #[inline]
    pub fn attachment_size(&self) -> usize {
        Self::MIN_ATTACHMENT_SIZE.max(self.event_size.saturating_mul(4))
    }

    /// Returns the most bytes of text that one stream may hold, beside its largest event.
    #[inline]
    pub fn text_size(&self) -> usize {
        Self::MIN_TEXT_SIZE.max(self.event_size / 2)
    }

    /// Returns the limit on the time for the whole reply.
    pub fn total(&self, tools_ran: bool) -> Duration {
        let default = if tools_ran {
            Self::DEFAULT_TOTAL_WITH_TOOLS
        } else {
            Self::DEFAULT_TOTAL
        };
        self.total.unwrap_or(default)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            first_content: Duration::from_secs(5),
            gap: Duration::from_secs(10),
            total: None,
            event_size: DEFAULT_MAX_EVENT_SIZE,
            artifacts: 1 << 20,
        }
    }
}
