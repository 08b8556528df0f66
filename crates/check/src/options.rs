//! What a user can change about a verdict.

use std::time::Duration;

use a2alab_wire::frames::DEFAULT_MAX_EVENT_SIZE;

use crate::conventions::ActiveConventions;
use crate::rule::Rule;
use crate::severity::Severity;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub conventions: ActiveConventions,
    pub limits: Limits,
    pub allow: Vec<&'static Rule>,
    pub deny: Vec<&'static Rule>,
    pub deny_warnings: bool,
    /// Keeps a line for every event, so memory grows with the stream.
    pub keep_entries: bool,
    /// Says what each client would show, for which the whole body is kept.
    pub mirror_clients: bool,
    /// Keeps not even a small body, so findings do not say which clients they hurt.
    pub keep_no_body: bool,
    /// Keeps the task whole, with its data, files and history, for a caller that wants more than text.
    pub keep_task: bool,
    /// With `keep_task`, also keeps what happens in the turn until the caller takes it.
    pub keep_turn_events: bool,
}

impl Options {
    /// The severity to report `rule` at, given the one it has under the conventions in force.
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

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub first_content: Duration,
    pub gap: Duration,
    /// `None` lets it depend on whether tools ran.
    pub total: Option<Duration>,
    pub event_size: usize,
}

impl Limits {
    /// How long a stream may stay open once its task is over.
    pub const CLOSE_GRACE: Duration = Duration::from_secs(2);

    pub fn total(&self, tools_ran: bool) -> Duration {
        self.total
            .unwrap_or(Duration::from_secs(if tools_ran { 120 } else { 20 }))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            first_content: Duration::from_secs(5),
            gap: Duration::from_secs(10),
            total: None,
            event_size: DEFAULT_MAX_EVENT_SIZE,
        }
    }
}
