//! What a probe concludes, and the functions that make a conclusion.

use crate::exchange::ProbeExchange;
use crate::report::ProbeOutcome;

/// The outcome of one probe, with what was seen.
#[derive(Clone, Debug)]
pub(crate) struct Conclusion {
    pub outcome: ProbeOutcome,
    pub detail: String,
    /// A shell command that repeats the request to blame.
    pub reproduce: Option<String>,
}

/// The result of a probe or of one of its steps. `Err` holds a conclusion that ends the probe
/// early, which may be a skip as well as a failure.
pub(crate) type ProbeResult<T = Conclusion> = Result<T, Conclusion>;

pub(crate) fn pass(detail: impl Into<String>) -> Conclusion {
    Conclusion {
        outcome: ProbeOutcome::Pass,
        detail: detail.into(),
        reproduce: None,
    }
}

pub(crate) fn skip(reason: impl Into<String>) -> Conclusion {
    Conclusion {
        outcome: ProbeOutcome::Skip,
        detail: reason.into(),
        reproduce: None,
    }
}

pub(crate) fn too_quick() -> Conclusion {
    skip("the task is over too quickly: give -m a prompt that takes a few seconds")
}

pub(crate) fn no_task() -> Conclusion {
    skip("the agent answers the prompt with a Message, and no task")
}

/// Returns whether a step ended in a warning or a failure, rather than a pass or a skip.
pub(crate) fn found_fault(result: &ProbeResult) -> bool {
    result
        .as_ref()
        .is_err_and(|conclusion| conclusion.outcome > ProbeOutcome::Pass)
}

impl ProbeExchange {
    /// Skips the probe if the response is HTTP 429, which says nothing about the request itself.
    pub fn skip_if_rate_limited(&self) -> ProbeResult<()> {
        if self.http_status() == Some(429) {
            return Err(skip("the agent is limiting requests"));
        }
        Ok(())
    }

    /// Makes a conclusion that blames this exchange, with a command that repeats its request.
    pub fn conclude(&self, outcome: ProbeOutcome, detail: impl Into<String>) -> Conclusion {
        Conclusion {
            outcome,
            detail: detail.into(),
            reproduce: Some(crate::reproduce::command(&self.request)),
        }
    }

    pub fn fail(&self, detail: impl Into<String>) -> Conclusion {
        self.conclude(ProbeOutcome::Fail, detail)
    }

    pub fn warn(&self, detail: impl Into<String>) -> Conclusion {
        self.conclude(ProbeOutcome::Warn, detail)
    }
}

/// Quotes an excerpt of each text, starting just before the first place where they differ.
pub(crate) fn quote_difference(a: &str, b: &str) -> [String; 2] {
    let common_prefix = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let start = a.floor_char_boundary(common_prefix.saturating_sub(15));
    [a, b].map(|text| {
        let end = text.ceil_char_boundary(start + 60);
        let before = if start > 0 { "…" } else { "" };
        let after = if end < text.len() { "…" } else { "" };
        format!("\"{before}{}{after}\"", &text[start..end])
    })
}
