//! Chooses the reply for each request, and keeps count of those that are used up.

use fastrand::Rng;
use parking_lot::Mutex;

use crate::pacer::TokenPacer;
use crate::prompt::ModelRequest;
use crate::script::{ModelReply, ModelScript, PromptCondition, Times};

/// Why a request gets no reply from the script.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoReply {
    #[error("no reply matches")]
    NoMatch,
    #[error("the replies that match are used up")]
    UsedUp,
    #[error("`chance` passed over the last reply that matches")]
    PassedOver,
}

/// A script, and how often each of its replies has been used.
pub(crate) struct ReplySelector {
    pub script: ModelScript,
    state: Mutex<SelectorState>,
}

struct SelectorState {
    /// How often each reply has been used.
    uses: Vec<u64>,
    random: Rng,
}

/// The reply that was chosen for a request.
pub(crate) struct SelectedReply<'a> {
    /// The reply's place in the script, from 1.
    pub number: usize,
    pub reply: &'a ModelReply,
    pub pacer: TokenPacer,
}

impl ReplySelector {
    pub fn new(script: ModelScript) -> Self {
        let state = SelectorState {
            uses: vec![0; script.replies.0.len()],
            random: Rng::with_seed(script.seed),
        };
        Self {
            script,
            state: Mutex::new(state),
        }
    }

    /// Returns the first reply that matches and is not used up, and counts this use of it.
    pub fn choose(&self, prompt: &ModelRequest) -> Result<SelectedReply<'_>, NoReply> {
        let mut why_not = NoReply::NoMatch;
        for (index, reply) in self.script.replies.0.iter().enumerate() {
            // Matching may search a long text, so it is done outside the lock.
            if reply.when.as_ref().is_some_and(|when| !when.holds(prompt)) {
                continue;
            }
            let SelectorState { uses, random } = &mut *self.state.lock();
            let chance = reply.when.as_ref().and_then(|when| when.chance);
            if reply.is_used_up(uses[index]) {
                why_not = NoReply::UsedUp;
            } else if chance.is_some_and(|chance| random.f64() >= chance.0) {
                why_not = NoReply::PassedOver;
            } else {
                uses[index] += 1;
                // With its own generator, a reply's pauses do not depend on how others are read.
                let pacer = TokenPacer::new(reply.pace.or(self.script.pace), random.fork());
                return Ok(SelectedReply {
                    number: index + 1,
                    reply,
                    pacer,
                });
            }
        }
        Err(why_not)
    }
}

impl ModelReply {
    fn is_used_up(&self, uses: u64) -> bool {
        match self.times {
            Some(Times::Count(count)) => uses >= count,
            Some(Times::Always) => false,
            None => self.when.is_none() && uses >= 1,
        }
    }
}

impl PromptCondition {
    fn holds(&self, prompt: &ModelRequest) -> bool {
        let text = &prompt.user_text;
        let has_tool_result = !prompt.tool_results.is_empty();
        self.contains
            .as_ref()
            .is_none_or(|wanted| text.contains(wanted))
            && self
                .regex
                .as_ref()
                .is_none_or(|pattern| pattern.0.is_match(text))
            && self
                .tool_result
                .is_none_or(|wanted| wanted == has_tool_result)
            && self
                .offers_tool
                .as_ref()
                .is_none_or(|name| prompt.tools.contains(name))
            && self
                .wants_json
                .is_none_or(|wanted| wanted == prompt.wants_json)
            && self.model.as_ref().is_none_or(|name| *name == prompt.model)
    }
}
