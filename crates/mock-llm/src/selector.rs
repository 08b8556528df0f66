//! Chooses the reply for each request, and keeps count of those that are used up.

use std::sync::Mutex;

use fastrand::Rng;

use crate::pacer::Pacer;
use crate::script::{Reply, Script, Times, When};
use crate::{Prompt, lock};

pub(crate) struct Director {
    pub script: Script,
    progress: Mutex<Progress>,
}

struct Progress {
    uses: Vec<u64>,
    random: Rng,
}

pub(crate) struct Choice<'a> {
    /// The reply's place in the script, from 1.
    pub number: usize,
    pub reply: &'a Reply,
    pub pacer: Pacer,
}

impl Director {
    pub fn new(script: Script) -> Self {
        let progress = Progress {
            uses: vec![0; script.replies.0.len()],
            random: Rng::with_seed(script.seed),
        };
        Self {
            script,
            progress: Mutex::new(progress),
        }
    }

    /// The error says why there is no reply.
    pub fn choose(&self, prompt: &Prompt) -> Result<Choice<'_>, &'static str> {
        let mut why_not = "no reply matches";
        // Matching may search a long text, so it is done outside the lock.
        let matching = self.script.replies.0.iter().enumerate();
        for (index, reply) in
            matching.filter(|(_, reply)| reply.when.iter().all(|when| when.holds(prompt)))
        {
            let Progress { uses, random } = &mut *lock(&self.progress);
            let chance = reply.when.as_ref().and_then(|when| when.chance);
            if reply.is_used_up(uses[index]) {
                why_not = "the replies that match are used up";
            } else if chance.is_some_and(|chance| random.f64() >= chance.0) {
                why_not = "`chance` passed over the last reply that matches";
            } else {
                uses[index] += 1;
                // With numbers of its own, a reply's pauses do not depend on how others are read.
                let pacer = Pacer::new(reply.pace.or(self.script.pace), random.fork());
                return Ok(Choice {
                    number: index + 1,
                    reply,
                    pacer,
                });
            }
        }
        Err(why_not)
    }
}

impl Reply {
    fn is_used_up(&self, uses: u64) -> bool {
        match self.times {
            Some(Times::Count(count)) => uses >= count,
            Some(Times::Always) => false,
            None => self.when.is_none() && uses >= 1,
        }
    }
}

impl When {
    fn holds(&self, prompt: &Prompt) -> bool {
        self.contains
            .as_ref()
            .is_none_or(|text| prompt.user_text.contains(text))
            && self
                .regex
                .as_ref()
                .is_none_or(|pattern| pattern.0.is_match(&prompt.user_text))
            && self
                .tool_result
                .is_none_or(|wanted| wanted != prompt.tool_results.is_empty())
            && self
                .offers_tool
                .as_ref()
                .is_none_or(|name| prompt.tools.contains(name))
            && self.model.as_ref().is_none_or(|name| *name == prompt.model)
    }
}
