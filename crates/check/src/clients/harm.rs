//! Works out which clients a finding hurts, from what each one ends up with.
//!
//! Our own answer has the stream's faults in it, so a client is not unharmed just because it agrees
//! with us. Each kind of harm has its own measure. Where that cannot be taken, nothing is claimed.

use a2alab_wire::json::unescape;

use super::{JOIN_EVERYTHING, recognisable_start};
use crate::report::{ClientView, Excerpt, Finding};
use crate::rule::Harm;
use crate::rules::Rule;
use crate::text::secrets::SHORTEST_MASK;
use crate::text::spacing::{self, compact, visible_length};

/// How many paragraphs may be out of order before the rest are taken to be there.
const MAX_REWINDS: u32 = 16;
/// How many bytes of a passage are counted at a time, since its two copies may differ a little.
const SAMPLE_LENGTH: usize = 24;

/// What a2alab itself made of a response.
pub struct Reading<'a> {
    /// The answer, faults included.
    pub answer: &'a str,
    /// Several chunks make up the answer, and no later one has restated them.
    pub is_in_pieces: bool,
    /// The turn came to its end, so the answer is all that the agent meant to say.
    pub is_finished: bool,
}

/// Fills in `hurts` on each finding. `views` holds what each client shows for the response.
pub fn attribute(findings: &mut [Finding], reading: &Reading<'_>, views: &[ClientView]) {
    let harm_of = |finding: &Finding| match Rule::find(finding.rule).map(|rule| rule.harm) {
        Ok(Harm::Ending) if reading.is_finished => Harm::Loss,
        harm => harm.unwrap_or(Harm::Unseen),
    };
    // A client that another fault has stopped might have been hurt by this one too.
    let is_sound = reading.is_finished
        && views.iter().all(|view| view.causes.is_empty())
        && findings
            .iter()
            .all(|finding| harm_of(finding) != Harm::InAnswer);
    for finding in findings {
        let harm = harm_of(finding);
        let evidence = Evidence {
            finding,
            faulty_text: finding.excerpts.first().map(highlighted),
            reading,
            views,
        };
        let mut hurt = evidence.clients_with(harm);
        // The rule found two copies, even if they are too unlike to be counted.
        if hurt.is_empty() && harm == Harm::Doubled {
            hurt = evidence.clients_with(Harm::Repeated);
        }
        // Only a fault outside the text can spare every client, and only a sound run proves it.
        let is_known = !hurt.is_empty() || (harm == Harm::Loss && is_sound);
        finding.hurts = is_known.then_some(hurt);
    }
}

/// What is known about one finding.
struct Evidence<'a> {
    finding: &'a Finding,
    /// The text that the finding points at.
    faulty_text: Option<String>,
    reading: &'a Reading<'a>,
    views: &'a [ClientView],
}

impl Evidence<'_> {
    fn clients_with(&self, harm: Harm) -> Vec<&'static str> {
        self.views
            .iter()
            .filter(|view| self.makes_raise(view) || self.shows(view, harm))
            .map(|view| view.client)
            .collect()
    }

    fn makes_raise(&self, view: &ClientView) -> bool {
        view.causes.iter().any(|cause| self.finding.is(cause))
    }

    /// Returns whether a client's text shows a fault of the kind `harm`.
    fn shows(&self, view: &ClientView, harm: Harm) -> bool {
        let text = view.text.trim();
        let faulty_text = self.faulty_text.as_deref().filter(|text| !text.is_empty());
        let faulty_start = faulty_text.map(recognisable_start);
        match harm {
            Harm::Unseen => false,
            Harm::Loss => self.loses_text(view),
            Harm::Shown => faulty_start.is_some_and(|start| spacing::contains(text, &start)),
            Harm::Verbatim => faulty_start.is_some_and(|start| text.contains(&start)),
            Harm::Masked => spacing::contains(text, SHORTEST_MASK),
            Harm::Doubled => faulty_text.is_some_and(|passage| has_twice(text, passage)),
            Harm::Repeated => self.has_repeats(text),
            Harm::Torn if text.is_empty() => view.error.is_none(),
            Harm::Torn => !self.is_running_text(text),
            // An error that no rule causes means that the client cannot use this agent at all.
            Harm::InAnswer | Harm::Ending => view.error.is_none() || !view.causes.is_empty(),
        }
    }

    /// Returns whether the finding costs a client part of the answer, with no error to show it.
    fn loses_text(&self, view: &ClientView) -> bool {
        let lacks_text = |view: &ClientView| lacks_a_paragraph(&view.text, self.reading.answer);
        let is_due_to_the_fault = |baseline: &ClientView| {
            (baseline.error.is_none() || self.makes_raise(baseline)) && lacks_text(baseline)
        };
        let baseline = view.baseline.and_then(|name| self.view_of(name));
        view.error.is_none() && baseline.is_none_or(is_due_to_the_fault) && lacks_text(view)
    }

    /// Returns whether `text` holds the chunks that were repeated. Our answer holds them too,
    /// unless a replacement has mended it.
    fn has_repeats(&self, text: &str) -> bool {
        let shown = visible_length(text);
        let ours = visible_length(self.reading.answer);
        shown > ours || (shown == ours && self.reading.is_in_pieces)
    }

    /// Returns whether `text` is all the chunks in a row, or a last one that restates the others.
    fn is_running_text(&self, text: &str) -> bool {
        let joined = self.view_of(JOIN_EVERYTHING).map(|view| view.text.trim());
        let before = joined.and_then(|joined| joined.strip_suffix(text));
        before.is_some_and(|before| before.is_empty() || before.trim_end().ends_with(text))
    }

    fn view_of(&self, client: &str) -> Option<&ClientView> {
        self.views.iter().find(|view| view.client == client)
    }
}

/// Returns the text that an excerpt highlights.
fn highlighted(excerpt: &Excerpt) -> String {
    let highlighted = &excerpt.text[excerpt.highlight.clone()];
    let is_json = excerpt.column.is_some();
    if is_json {
        unescape(highlighted.trim_matches('"')).trim().to_owned()
    } else {
        highlighted.trim().to_owned()
    }
}

/// Returns whether at least half of `passage` is in `text` twice.
fn has_twice(text: &str, passage: &str) -> bool {
    let text = compact(text);
    let passage = compact(passage);
    let length = passage.len().clamp(1, SAMPLE_LENGTH);
    let samples = passage.as_bytes().chunks_exact(length);
    let needed = samples.len().div_ceil(2).max(1);
    let is_there_twice = |sample: &&[u8]| {
        let mut places = memchr::memmem::find_iter(text.as_bytes(), *sample);
        places.nth(1).is_some()
    };
    samples.filter(is_there_twice).count() >= needed
}

/// Returns whether a paragraph of `answer` is missing from `text`. Each is looked for from where
/// the last was found, or the search would be quadratic.
fn lacks_a_paragraph(text: &str, answer: &str) -> bool {
    if text == answer {
        return false;
    }
    let text = compact(text);
    let mut from = 0;
    let mut rewinds = 0;
    for paragraph in answer.split("\n\n").map(compact) {
        match text[from..].find(&paragraph) {
            Some(offset) => from += offset,
            None if rewinds == MAX_REWINDS => break,
            None => match text.find(&paragraph) {
                Some(start) => {
                    from = start;
                    rewinds += 1;
                }
                None => return true,
            },
        }
    }
    false
}

#[test]
fn paragraphs_may_come_in_any_order_but_none_may_be_missing() {
    assert!(!lacks_a_paragraph("b c a", "a\n\nb\n\nc"));
    assert!(lacks_a_paragraph("b a", "a\n\nb\n\nc"));
}
