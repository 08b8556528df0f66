use crate::rules::prelude::*;

declare_rule! {
    /// An event's data is not exactly one strict JSON value.
    ///
    /// Typical causes are a printed Python dict, `NaN`, a control byte in front of the JSON, and the
    /// `[DONE]` marker of chat-completion APIs. Where the JSON can be recovered, the event still counts.
    ///
    /// Indented JSON is fine, and so is SSE syntax inside a string.
    id: "invalid-json",
    level: Severity::Error,
    group: Group::Framing,
    scope: Scope::Any,
    harm: Harm::Loss,
    effect: "the official clients raise a parse error here and stop reading",
    fix: "serialise every event with a JSON library, and send nothing else as data",
    spec: Some(Spec::A2a("A2A 1.0 §9.4.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        // Bad framing breaks the JSON too, and is the cause.
        if context
            .event
            .defects_of(DefectKind::Framing)
            .next()
            .is_none()
        {
            context.report_defects(DefectKind::Json, &RULE, findings);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_sentinel_or_a_stray_byte_is_reported_and_the_answer_survives() {
        answer("Hi").raw("data: [DONE]\n\n").fires(&RULE);
        let stray = || {
            stream()
                .artifact("a", "Hi")
                .edit("data: ", "data: \u{1e}")
                .done()
        };
        stray().fires(&RULE);
        assert_eq!(stray().run().answer, "Hi");
    }

    #[test]
    fn sse_syntax_in_a_string_is_fine() {
        answer("one\n\ndata: two\n\n").passes();
    }
}
