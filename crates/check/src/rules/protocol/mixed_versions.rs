use a2alab_wire::a2a::JsonEncoding;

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
pub(in crate::rules) struct Checker {
    /// The first sign of each form, indexed by the constants below.
    first: [Option<Box<Excerpt>>; 4],
}

/// 0.3 JSON-RPC, whose events have a `kind`.
const TAGGED: usize = 0;
/// Proto-JSON of either version.
const PROTO: usize = 1;
const PROTO_0_3: usize = 2;
const PROTO_1_0: usize = 3;

/// What a finding calls each form.
const LABELS: [&str; 4] = ["0.3 form", "1.0 form", "0.3 HTTP+JSON form", "1.0 form"];
/// Pairs of forms that cannot both be right.
const CLASHES: [(usize, usize); 3] = [(TAGGED, PROTO), (TAGGED, PROTO_1_0), (PROTO_0_3, PROTO_1_0)];

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        let Some(a2a) = event.a2a else { return };
        let evidence = &a2a.evidence;
        let signs = [
            evidence.tagged,
            evidence.proto,
            evidence.proto03,
            evidence.proto10,
        ];
        for (form, sign) in signs.into_iter().enumerate() {
            if let Some(span) = sign
                && self.first[form].is_none()
            {
                self.first[form] = Some(Box::new(Excerpt::of_event(event, span, LABELS[form])));
            }
        }
        for (a, b) in CLASHES {
            if let Some(first_a) = &self.first[a]
                && let Some(first_b) = &self.first[b]
                && (signs[a].is_some() || signs[b].is_some())
            {
                findings.report(&RULE, || clash_draft(first_a, first_b));
                return;
            }
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        // With no card, the version that we asked in was a guess.
        if context.exchange.card.is_none() {
            return;
        }
        let Some(asked) = context.detected.a2a.requested else {
            return;
        };
        let sign = match context.detected.a2a.encoding() {
            Some(shape) if shape == asked.encoding() => return,
            Some(JsonEncoding::Tagged) => &self.first[TAGGED],
            Some(JsonEncoding::Proto03) => &self.first[PROTO_0_3],
            _ => &self.first[PROTO_1_0],
        };
        if let Some(sign) = sign {
            findings.report(&RULE, || {
                Draft::new(format!(
                    "the request was {asked}, but the reply is in {}",
                    sign.label
                ))
                .with_excerpt(Excerpt::clone(sign))
            });
        }
    }
}

/// Words the finding for two signs that clash, and shows the later one first.
fn clash_draft(a: &Excerpt, b: &Excerpt) -> Draft {
    let (earlier, later) = if a.event <= b.event { (a, b) } else { (b, a) };
    Draft::new("the stream mixes the shapes of A2A 0.3 and 1.0")
        .with_excerpt(later.clone())
        .with_excerpt(earlier.clone())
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
