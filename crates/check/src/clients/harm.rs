//! Works out which clients a finding hurts, from what each one ends up with.

use a2alab_wire::json::unescape;

use crate::report::{ClientView, Excerpt, Finding};
use crate::rule::Harm;
use crate::rules::Rule;

/// How many characters of a faulty text are looked for in a client's text.
const RECOGNISABLE_CHARACTERS: usize = 40;
/// How many paragraphs may be out of order before the rest are taken to be there.
const MAX_REWINDS: u32 = 16;

/// Fills in `hurts` on each finding. `views` holds what each client shows for the response.
pub fn attribute(findings: &mut [Finding], answer: &str, views: &[ClientView]) {
    let answer = answer.trim();
    for finding in findings {
        let harm = Rule::find(finding.rule).map_or(Harm::Unseen, |rule| rule.harm);
        let faulty_text = finding.excerpts.first().map(highlighted_start);
        let mut hurt = Vec::new();
        for view in views {
            let makes_it_raise = view.causes.iter().any(|cause| finding.is(cause));
            if makes_it_raise || shows_harm(view, harm, faulty_text.as_deref(), answer) {
                hurt.push(view.client);
            }
        }
        let needs_text = matches!(harm, Harm::Shown | Harm::Doubled);
        let can_be_seen = harm != Harm::Unseen && (faulty_text.is_some() || !needs_text);
        let is_known = !hurt.is_empty() || can_be_seen;
        finding.hurts = is_known.then_some(hurt);
    }
}

/// Returns the start of the text that an excerpt highlights. The start is enough to recognise it
/// by, and other text may have come between its chunks.
fn highlighted_start(excerpt: &Excerpt) -> String {
    let highlighted = &excerpt.text[excerpt.highlight.clone()];
    let is_json = excerpt.column.is_some();
    let text = if is_json {
        unescape(highlighted.trim_matches('"'))
    } else {
        highlighted.to_owned()
    };
    text.trim().chars().take(RECOGNISABLE_CHARACTERS).collect()
}

/// Returns whether a client's text shows a fault of the kind `harm`.
fn shows_harm(view: &ClientView, harm: Harm, faulty_text: Option<&str>, answer: &str) -> bool {
    let text = view.text.trim();
    let occurrences = || faulty_text.map_or(0, |faulty| text.matches(faulty).count());
    match harm {
        Harm::Unseen => false,
        Harm::Loss => view.error.is_none() && lacks_a_paragraph(text, answer),
        Harm::Shown => occurrences() > 0,
        Harm::Doubled => occurrences() > 1,
        Harm::InAnswer => text == answer && (view.error.is_none() || !text.is_empty()),
    }
}

/// Returns whether a paragraph of `answer` is missing from `text`. Each is looked for from where
/// the last was found, or the search would be quadratic.
fn lacks_a_paragraph(text: &str, answer: &str) -> bool {
    let mut from = 0;
    let mut rewinds = 0;
    for paragraph in answer.split("\n\n").map(str::trim) {
        match text[from..].find(paragraph) {
            Some(offset) => from += offset,
            None if rewinds == MAX_REWINDS => break,
            None => match text.find(paragraph) {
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
