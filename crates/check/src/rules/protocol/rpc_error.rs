use crate::rules::credential_advice;
use crate::rules::prelude::*;

declare_rule! {
    /// The agent answered with an error.
    ///
    /// Fires when an event, or the whole body, is a JSON-RPC error or a `google.rpc.Status`. Under a
    /// failing HTTP status, `http-status` reports it instead.
    ///
    /// The word "error" inside text, data or metadata is no such thing.
    id: "rpc-error",
    level: Severity::Error,
    group: Group::Protocol,
    scope: Scope::Any,
    judges_any_reply: true,
    refuses: Refuses::Always,
    effect: "the client raises an error in place of the rest of the answer",
    fix: "find this error in the agent's log; if the work itself failed, end the task as `failed`",
    spec: Some(Spec::A2a("A2A 1.0 §3.3.2")),
}

#[derive(Debug, Default)]
pub struct Checker;

impl Check for Checker {
    fn event(
        &mut self,
        EventContext {
            event, exchange, ..
        }: &EventContext<'_>,
        findings: &mut Findings,
    ) {
        let Some(error) = event.error() else { return };
        findings.report(&RULE, || {
            let code =
                error.code.as_ref().map(|code| format!(" {}", shortened(code, 40))).unwrap_or_default();
            let message =
                format!("the agent answered with error{code}: {}", quoted_at_length(&error.message));
            let draft = Draft::new(message).at(event, event.span, "");
            match error.code.as_deref() {
                Some("UNAUTHENTICATED" | "PERMISSION_DENIED") => draft.fix(credential_advice::advice(exchange)),
                Some("-32700" | "-32600" | "-32601" | "-32602" | "-32009") if exchange.relayed_request().is_some() => {
                    draft.fix("the agent blames the request: correct the client, or the versions in the agent's card")
                }
                Some("-32601" | "-32009") => {
                    draft.fix("the agent speaks another version: correct its card, or pass --a2a-version")
                }
                Some("-32004") => draft.fix(
                    "if the agent cannot stream, set `streaming` to false in its card, or pass --no-stream",
                ),
                Some("-32001") => {
                    draft.fix("check the task id; the agent may have restarted and lost its tasks")
                }
                _ => draft,
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn both_kinds_of_error_are_reported() {
        let error = r#"data: {"jsonrpc":"2.0","id":null,"error":{"code":-32603,"message":"Boom"}}"#;
        assert!(
            stream()
                .raw(error)
                .raw("\n\n")
                .fires(&RULE)
                .message
                .contains("-32603")
        );
        empty()
            .raw(r#"{"error":{"code":404,"status":"NOT_FOUND","message":"No task"}}"#)
            .fires(&RULE);
    }

    #[test]
    fn an_error_field_in_metadata_is_fine() {
        stream()
            .artifact("a", "No error here")
            .flagged(&["error"])
            .done()
            .passes();
    }
}
