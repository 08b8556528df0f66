use crate::rules::prelude::*;
use crate::transcript::Overflow;

declare_rule! {
    /// An event or a stream is past one of a2alab's limits.
    ///
    /// An event may be 64 MiB (`--max-event-size`), and JSON may nest 128 levels deep. The limits on a
    /// whole response, its text and its data grow with that flag, and the reference lists them. Past
    /// any limit, the rest of that stream is not read and the exit code is 2.
    id: "limit-exceeded",
    level: Severity::Error,
    group: Group::Framing,
    scope: Scope::Any,
    refuses: Refuses::Always,
    judges_any_reply: true,
    survives_an_error_page: true,
    effect: "clients have limits too (4 MiB an event in the JavaScript SDK), and fail at this event",
    fix: "send large content in chunks or by URL, and keep JSON shallow; --max-event-size raises the limit on size",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        context.report_defects(DefectKind::Limit, &RULE, findings);
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        if let Some(overflow) = context.exchange.overflow {
            let fix = match overflow {
                Overflow::Artifacts(_) => {
                    "append the chunks to one artifact, and check that the answer ends"
                }
                _ => {
                    "check that the answer ends, and send large content by URL; --max-event-size raises the limits on size"
                }
            };
            findings.report(&RULE, || Draft::new(overflow.to_string()).fix(fix));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn nested(depth: usize) -> Stream {
        let metadata = format!(
            r#""metadata":{{"a":{}{}}},"parts""#,
            "[".repeat(depth),
            "]".repeat(depth)
        );
        stream()
            .artifact("a", "Hi")
            .edit(r#""parts""#, &metadata)
            .done()
    }

    #[test]
    fn reading_stops_at_the_event() {
        nested(128).fires(&RULE);
        assert_eq!(nested(128).run().events, 2);
    }

    #[test]
    fn deep_nesting_below_the_limit_is_fine() {
        nested(120).passes();
    }
}
