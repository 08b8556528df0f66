//! What one probe concludes.

use crate::Outcome;
use crate::exchange::Exchange;

#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub outcome: Outcome,
    pub detail: String,
    pub reproduce: Option<String>,
}

/// A probe leaves early with `?`. Either way, it has a verdict.
pub(crate) type Checked<T = Verdict> = Result<T, Verdict>;

pub(crate) fn pass(detail: impl Into<String>) -> Verdict {
    Verdict {
        outcome: Outcome::Pass,
        detail: detail.into(),
        reproduce: None,
    }
}

pub(crate) fn skip(reason: impl Into<String>) -> Verdict {
    Verdict {
        outcome: Outcome::Skip,
        detail: reason.into(),
        reproduce: None,
    }
}

impl Exchange {
    pub fn judged(&self, outcome: Outcome, detail: impl Into<String>) -> Verdict {
        Verdict {
            outcome,
            detail: detail.into(),
            reproduce: Some(crate::repro::command(&self.request)),
        }
    }

    pub fn fail(&self, detail: impl Into<String>) -> Verdict {
        self.judged(Outcome::Fail, detail)
    }

    pub fn warn(&self, detail: impl Into<String>) -> Verdict {
        self.judged(Outcome::Warn, detail)
    }
}

/// Quotes two texts from just before where they part.
pub(crate) fn difference(a: &str, b: &str) -> [String; 2] {
    let shared = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let start = a.floor_char_boundary(shared.saturating_sub(15));
    [a, b].map(|text| {
        let end = text.ceil_char_boundary(start + 60);
        format!(
            "\"{}{}{}\"",
            if start > 0 { "…" } else { "" },
            &text[start..end],
            if end < text.len() { "…" } else { "" }
        )
    })
}
