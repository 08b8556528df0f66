use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::a2a::event::VersionEvidence;
use a2alab_wire::json::Span;

use crate::rules::prelude::*;

declare_rule! {
    /// The shapes of 0.3 and 1.0 meet in one stream or one event.
    ///
    /// 0.3 has `kind` and lower-case states and roles; 1.0 has wrapper keys, `TASK_STATE_…` and
    /// `ROLE_…`. It also fires when an agent answers in another version than its card offered.
    ///
    /// 0.3 HTTP+JSON is a form of its own, not a mixture. Version-like text in content or metadata
    /// does not count.
    id: "mixed-versions",
    level: Severity::Error,
    group: Group::Protocol,
    scope: Scope::A2a,
    harm: Harm::Loss,
    effect: "a client of either version fails on the events of the other",
    fix: "write every event in the version that the request asked for",
    spec: Some(Spec::A2a("A2A 1.0 §3.6.2")),
}

#[derive(Debug, Default)]
pub struct Checker {
    /// The first sign of each of `FORMS`.
    first: [Option<Box<Excerpt>>; 4],
}

const FORMS: [&str; 4] = ["0.3 form", "1.0 form", "0.3 HTTP+JSON form", "1.0 form"];
/// Pairs of `FORMS` that cannot both be right.
const CLASHES: [(usize, usize); 3] = [(0, 1), (0, 3), (2, 3)];

impl Check for Checker {
    fn event(&mut self, EventContext { event, .. }: &EventContext<'_>, findings: &mut Findings) {
        let Some(a2a) = event.a2a else { return };
        let VersionEvidence {
            tagged,
            proto,
            proto03,
            proto10,
            ..
        } = a2a.evidence;
        let signs: [Option<Span>; 4] = [tagged, proto, proto03, proto10];
        for ((first, sign), form) in self.first.iter_mut().zip(signs).zip(FORMS) {
            if let (None, Some(span)) = (&first, sign) {
                *first = Some(Box::new(Excerpt::of_event(event, span, form)));
            }
        }
        let clash = CLASHES.iter().find_map(|&(a, b)| {
            Some((self.first[a].as_ref()?, self.first[b].as_ref()?))
                .filter(|_| signs[a].or(signs[b]).is_some())
        });
        if let Some((a, b)) = clash {
            let (earlier, later) = if a.event <= b.event { (a, b) } else { (b, a) };
            findings.report(&RULE, || {
                let draft = Draft::new("the stream mixes the shapes of A2A 0.3 and 1.0");
                draft
                    .showing(Some((**later).clone()))
                    .showing(Some((**earlier).clone()))
            });
        }
    }

    fn finish(&mut self, outcome: &FinishContext<'_>, findings: &mut Findings) {
        // With no card, the version that we asked in was a guess.
        let Some(asked) = outcome
            .detected
            .a2a
            .requested
            .filter(|_| outcome.exchange.card.is_some())
        else {
            return;
        };
        let sign = match outcome.detected.a2a.shape() {
            Some(shape) if shape == asked.shape() => return,
            Some(JsonEncoding::Tagged) => &self.first[0],
            Some(JsonEncoding::Proto03) => &self.first[2],
            _ => &self.first[3],
        };
        if let Some(sign) = sign {
            findings.report(&RULE, || {
                Draft::new(format!(
                    "the request was {asked}, but the reply is in {}",
                    sign.label
                ))
                .showing(Some((**sign).clone()))
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_mixture_or_the_wrong_version_is_reported() {
        answer("Hi")
            .edit("TASK_STATE_COMPLETED", "completed")
            .fires(&RULE);
        let asked_for_1_0 = empty().live().with_card(serde_json::json!({}));
        asked_for_1_0
            .speaking("0.3".parse().unwrap(), "jsonrpc".parse().unwrap())
            .message("Hi")
            .fires(&RULE);
    }

    #[test]
    fn version_like_text_is_fine() {
        stream_0_3()
            .artifact("a", "TASK_STATE_WORKING")
            .flagged(&["statusUpdate"])
            .done()
            .passes();
    }
}
