//! Tells which clients a finding hurts, from what each one ends up with.

use a2alab_wire::json::unescape;

use crate::report::{ClientView, Finding};
use crate::rule::Harm;
use crate::rules::Rule;

const RECOGNISABLE: usize = 40;
/// How many paragraphs may be out of order before the rest are taken to be there.
const MOST_REWINDS: u32 = 16;

pub fn attribute(findings: &mut [Finding], answer: &str, views: &[ClientView]) {
    for finding in findings {
        let harm = Rule::find(finding.rule).map_or(Harm::Unseen, |rule| rule.harm);
        let pointed_at = finding.excerpts.first().map(|excerpt| {
            let text = &excerpt.text[excerpt.highlight.clone()];
            let text = if excerpt.column.is_some() {
                unescape(text.trim_matches('"'))
            } else {
                text.to_owned()
            };
            // The start is enough to know it by, and other text may have come between its chunks.
            text.trim().chars().take(RECOGNISABLE).collect::<String>()
        });
        let occurrences = |text: &str| {
            pointed_at
                .as_deref()
                .map_or(0, |part| text.matches(part).count())
        };
        let is_hurt = |view: &&ClientView| {
            let (text, answer) = (view.text.trim(), answer.trim());
            view.causes.iter().any(|cause| finding.is(cause))
                || match harm {
                    Harm::Unseen => false,
                    Harm::Loss => view.error.is_none() && lacks_a_paragraph(text, answer),
                    Harm::Shown => occurrences(text) > 0,
                    Harm::Doubled => occurrences(text) > 1,
                    Harm::InAnswer => text == answer && (view.error.is_none() || !text.is_empty()),
                }
        };
        let hurt: Vec<_> = views
            .iter()
            .filter(is_hurt)
            .map(|view| view.client)
            .collect();
        finding.hurts = Some(hurt).filter(|hurt| !hurt.is_empty() || harm != Harm::Unseen);
    }
}

/// Each paragraph is looked for from where the last was found, or the search would be quadratic.
fn lacks_a_paragraph(text: &str, answer: &str) -> bool {
    let (mut from, mut rewinds) = (0, 0);
    for paragraph in answer.split("\n\n").map(str::trim) {
        match text[from..].find(paragraph) {
            Some(offset) => from += offset,
            None if rewinds == MOST_REWINDS => break,
            None => match text.find(paragraph) {
                Some(start) => (from, rewinds) = (start, rewinds + 1),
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
