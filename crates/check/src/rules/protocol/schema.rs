use crate::rules::prelude::*;

declare_rule! {
    /// An event does not have the shape that its version requires.
    ///
    /// Fires when a required field is missing, a field has the wrong type or is in snake case, a 1.0
    /// `parts` is empty, a proto-JSON `timestamp` has no zone, or the result is no A2A event: a bare
    /// status, artifact or part, or an event under a key that its version does not have. The event is
    /// read as well as it can be.
    ///
    /// Null optionals, omitted or printed defaults, unknown fields and empty text are fine. So is a
    /// bare Task as the reply to get or cancel.
    ///
    /// In AG-UI and the AI SDK's stream, it fires on whatever the official client's parser refuses,
    /// and quotes that error. What only an older client refuses is a note.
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

    type Opening = fn() -> Stream;

    /// Sends `result` before the answer, and returns the messages of all findings and the answer.
    fn with_result(stream: Stream, result: &str) -> (Vec<String>, String) {
        let event = format!("data: {{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{result}}}\n\n");
        let run = stream.raw(&event).artifact("a", "Hi").done().run();
        let findings = run.findings.into_iter();
        // The ids in `result` are not the stream's.
        let is_about_the_shape = |rule: &str| !rule.contains("-id-");
        let messages = findings.filter(|found| is_about_the_shape(found.rule));
        (messages.map(|found| found.message).collect(), run.answer)
    }

    #[test]
    fn what_is_no_event_is_named_and_nothing_else_is_made_of_it() {
        let old = r#"{"kind":"message","messageId":"m","role":"agent","parts":[{"kind":"text","text":"Wait"}]}"#;
        let new = r#"{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":"Wait"}]}"#;
        let update = r#"{"kind":"status-update","taskId":"t","contextId":"c","final":false,"status":{"state":"working"}}"#;
        let cases: [(Opening, &str, &str); 14] = [
            (
                stream_0_3,
                r#"{"state":"working","message":OLD}"#,
                "a bare status",
            ),
            (stream_0_3, r#"{"state":"completed"}"#, "a bare status"),
            (
                stream_0_3,
                r#"{"kind":"status","state":"working","message":"Wait"}"#,
                "a bare status",
            ),
            (
                stream_0_3,
                r#"{"taskId":"t","state":"working","message":OLD}"#,
                "a bare status",
            ),
            (
                stream_0_3,
                r#"{"status":{"state":"working"}}"#,
                "only a bare status",
            ),
            (
                stream,
                r#"{"message":NEW,"state":"TASK_STATE_WORKING"}"#,
                "a bare status",
            ),
            (
                stream,
                r#"{"message":{"state":"TASK_STATE_WORKING"}}"#,
                "a bare status",
            ),
            (
                stream,
                r#"{"artifactId":"b","parts":[{"text":"Wait"}]}"#,
                "a bare artifact",
            ),
            (
                stream_0_3,
                r#"{"kind":"text","text":"Wait"}"#,
                "a bare part",
            ),
            (stream, r#"{"text":"Wait"}"#, "a bare part"),
            (
                stream_0_3,
                r#"{"message":OLD}"#,
                "a Message is wrapped in `message`",
            ),
            (
                stream_0_3,
                r#"{"event":UPDATE}"#,
                "a status update is wrapped in `event`",
            ),
            (
                stream_0_3,
                r#"{"data":UPDATE}"#,
                "a status update is wrapped in `data`",
            ),
            (
                stream_0_3,
                "[UPDATE]",
                "a status update is wrapped in a list",
            ),
        ];
        for (opening, result, name) in cases {
            let result = result
                .replace("OLD", old)
                .replace("NEW", new)
                .replace("UPDATE", update);
            let (messages, answer) = with_result(opening(), &result);
            assert!(
                matches!(&messages[..], [only] if only.contains(name)),
                "{result}: {messages:?}"
            );
            assert_eq!(answer, "Hi");
        }
    }

    #[test]
    fn such_keys_inside_an_event_are_fine() {
        for inside in [
            r#"{"state":"Texas"}"#,
            r#"{"text":"Hi","parts":[]}"#,
            r#"{"message":{"kind":"message"}}"#,
        ] {
            let field = format!(r#""metadata":{inside},"parts""#);
            empty().message("Hi").edit(r#""parts""#, &field).passes();
            stream_0_3()
                .artifact("a", "Hi")
                .edit(r#""parts""#, &field)
                .done()
                .passes();
        }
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
