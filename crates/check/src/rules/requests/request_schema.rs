use a2alab_wire::a2a::read::message_defects;
use a2alab_wire::a2a::request::Operation;

use super::request_envelope;
use crate::rules::prelude::*;

declare_rule! {
    /// A client's call does not have the parameters that its version requires.
    ///
    /// Fires when a send has no message; when the message lacks a required field, has one of the wrong
    /// type or in snake case, or is in another version's shape; and when a get, cancel or subscribe
    /// names no task.
    ///
    /// Null optionals and unknown fields are fine. So is a 0.3 message or part with no `kind`, which
    /// the Python SDK's server supplies.
    id: "request-schema",
    level: Severity::Error,
    group: Group::Requests,
    scope: Scope::A2a,
    judges_any_reply: true,
    survives_an_error_page: true,
    effect: "an error from an agent that validates, or an answer to less than was sent",
    fix: "build requests from an official SDK's types, for the version that the card offers",
    spec: Some(Spec::A2a("A2A 1.0 §3.2.1 and §4.1.4")),
    hidden_by: &[&request_envelope::RULE],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn request(&mut self, context: &RequestContext<'_>, findings: &mut Findings) {
        let Some(call) = context.call else { return };
        let missing = match call.operation {
            Operation::Send | Operation::Stream if !call.params["message"].is_object() => {
                "`message` object"
            }
            Operation::Get | Operation::Cancel | Operation::Subscribe
                if call.ids.task.is_none() =>
            {
                "task `id`"
            }
            Operation::Send | Operation::Stream => {
                for defect in message_defects(&context.request.body, call.protocol) {
                    findings.report(&RULE, || {
                        Draft::new(defect.message)
                            .with_excerpt(context.excerpt(defect.span.range()))
                    });
                }
                return;
            }
            _ => return,
        };
        let at = context
            .request
            .body
            .find("\"params\"")
            .map_or(0..1, |at| at..at + "\"params\"".len());
        findings.report(&RULE, || {
            Draft::new(format!("the call has no {missing}")).with_excerpt(context.excerpt(at))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_missing_field_and_another_versions_shape_are_named() {
        let message = |from, to| answer("Hi").relayed_with(from, to).fires(&RULE).message;
        assert_eq!(message("messageId", "id"), "a message has no `messageId`");
        assert_eq!(
            message("ROLE_USER", "user"),
            "\"user\" is not part of A2A 1.0 over JSON-RPC"
        );
        assert_eq!(
            message("\"message\"", "\"text\""),
            "the call has no `message` object"
        );
        assert_eq!(
            message("SendStreamingMessage", "SubscribeToTask"),
            "the call has no task `id`"
        );
    }

    #[test]
    fn unknown_fields_and_a_default_kind_are_fine() {
        answer("Hi")
            .relayed_with("\"role\"", r#""metadata":null,"mine":1,"role""#)
            .passes();
        stream_0_3()
            .artifact("a", "Hi")
            .done()
            .relayed_with(r#""kind":"message","#, "")
            .passes();
    }

    #[test]
    fn our_own_requests_are_not_judged() {
        let own = answer("Hi").relayed(|request| {
            request.relayed = false;
            request.body = request.body.replace("messageId", "id");
        });
        own.passes();
    }
}
