//! The pause before each step of a reply.

use std::time::Duration;

use fastrand::Rng;

use crate::answer::Step;
use crate::script::Pace;

pub(crate) struct Pacer {
    pace: Pace,
    random: Rng,
    has_begun: bool,
}

impl Pacer {
    pub fn new(pace: Pace, random: Rng) -> Self {
        Self {
            pace,
            random,
            has_begun: false,
        }
    }

    pub fn first_token(&mut self) -> Duration {
        self.has_begun = true;
        self.jittered(self.pace.first_token.map(|pause| pause.0))
    }

    pub fn before(&mut self, step: Step) -> Duration {
        match step {
            Step::Start => Duration::ZERO,
            _ if !self.has_begun => self.first_token(),
            // A block's opening goes out with its first token, since it may show a tool's name.
            Step::Open(_) | Step::Token(_, 1..) => {
                self.jittered(self.pace.tokens_per_second.map(|rate| rate.gap))
            }
            _ => Duration::ZERO,
        }
    }

    fn jittered(&mut self, pause: Option<Duration>) -> Duration {
        let jitter = self.pace.jitter.map_or(0.0, |share| share.0);
        pause
            .unwrap_or_default()
            .mul_f64(1.0 + jitter * (2.0 * self.random.f64() - 1.0))
    }
}
