//! Draws the pause before each step of a reply.

use std::time::Duration;

use fastrand::Rng;

use crate::completion::StreamStep;
use crate::script::Pace;

/// The seeded source of one reply's pauses.
pub(crate) struct TokenPacer {
    pace: Pace,
    random: Rng,
    has_begun: bool,
}

impl TokenPacer {
    pub fn new(pace: Pace, random: Rng) -> Self {
        Self {
            pace,
            random,
            has_begun: false,
        }
    }

    /// Returns the pause before the first token.
    pub fn first_token(&mut self) -> Duration {
        self.has_begun = true;
        self.jittered(self.pace.first_token.map(|pause| pause.0))
    }

    /// Returns the pause before `step`. Steps must be asked for in order.
    pub fn before(&mut self, step: StreamStep) -> Duration {
        match step {
            StreamStep::Start => Duration::ZERO,
            _ if !self.has_begun => self.first_token(),
            // A block's opening goes out with its first token, since it may show a tool's name.
            StreamStep::Open(_) | StreamStep::Token(_, 1..) => {
                self.jittered(self.pace.tokens_per_second.map(|rate| rate.gap))
            }
            _ => Duration::ZERO,
        }
    }

    fn jittered(&mut self, pause: Option<Duration>) -> Duration {
        let jitter = self.pace.jitter.unwrap_or_default();
        jitter.vary(pause.unwrap_or_default(), self.random.f64())
    }
}
