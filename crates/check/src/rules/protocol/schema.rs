use crate::rules::prelude::*;

declare_rule! {
    /// An event does not have the shape that its version requires.
    ///
    /// Fires when a required field is missing, a field has the wrong type or is in snake case, a 1.0
    /// `parts` is empty, a proto-JSON `timestamp` has no zone, or the result is no A2A event. The event
    /// is read as well as it can be.
    ///
    /// Null optionals, omitted or printed defaults, unknown fields and empty text are fine. So is a
    /// bare Task as the reply to get or cancel.
    id: "schema",
    level: Severity::Error,
    group: Group::Protocol,
    scope: Scope::Specified,
    harm: Harm::Loss,
    effect: "a client that validates events may raise an error here",
    fix: "build events from an official SDK's types, and leave no required field or list of parts empty",
    spec: Some(Spec::A2a("A2A 1.0 §4.1, §4.2, §5.6.1 and §5.7")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        context.report_defects(DefectKind::Schema, &RULE, findings);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn missing_and_mistyped_fields_are_named() {
        let chunk = || stream_0_3().artifact("a", "Hi");
        assert_eq!(
            chunk()
                .edit(r#""artifactId":"a","#, "")
                .done()
                .fires(&RULE)
                .message,
            "an artifact has no `artifactId`"
        );
        let mistyped = chunk()
            .edit(r#""append":false"#, r#""append":"no""#)
            .done()
            .fires(&RULE);
        assert_eq!(
            mistyped.message,
            "`append` is a string, but must be a boolean"
        );
        assert_eq!(
            chunk()
                .edit("taskId", "task_id")
                .done()
                .fires(&RULE)
                .message,
            "`task_id` must be spelled `taskId`"
        );
    }

    #[test]
    fn nulls_and_unknown_fields_are_fine() {
        stream()
            .artifact("a", "Hi")
            .edit(r#""parts""#, r#""metadata":null,"my_field":1,"parts""#)
            .done()
            .passes();
    }

    #[test]
    fn a_timestamp_needs_a_zone_only_in_proto_json() {
        let at = |stream: Stream, time| stream.artifact("a", "Hi").done().edit(":00Z", time);
        assert!(
            at(stream(), ":00")
                .fires(&RULE)
                .message
                .contains("with a zone")
        );
        at(stream(), ":00.123456+00:00").passes();
        at(stream_0_3(), ":00").passes();
    }
}
