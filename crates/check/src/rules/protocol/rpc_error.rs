use a2alab_wire::a2a::request::Operation;
use a2alab_wire::event::{Delta, StopReason};
use a2alab_wire::protocols::Role;

use crate::exchange::ExchangeInfo;
use crate::rules::prelude::*;
use crate::rules::{credential_advice, extension_advice};

declare_rule! {
    /// The agent answered with an error.
    ///
    /// Fires when an event, or the whole body, is a JSON-RPC error or a `google.rpc.Status`. Under a
    /// failing HTTP status, `http-status` reports it instead.
    ///
    /// The word "error" inside text, data or metadata is no such thing.
    ///
    /// It also fires when a model gives an error as its stop reason. An MCP result with `isError` is
    /// only a warning, since that is how a tool tells a model that it failed.
    id: "rpc-error",
    level: Severity::Error,
    group: Group::Protocol,
    scope: Scope::Any,
    judges_any_reply: true,
    refuses: Refuses::Always,
    harm: Harm::Ending,
    inherited: Inherited::Failure,
    effect: "the client raises an error in place of the rest of the answer",
    fix: "find this error in the agent's log; if the work itself failed, end the task as `failed`",
    spec: Some(Spec::A2a("A2A 1.0 §3.3.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

const PARSE_ERROR: &str = "-32700";
const INVALID_REQUEST: &str = "-32600";
const METHOD_NOT_FOUND: &str = "-32601";
const INVALID_PARAMS: &str = "-32602";
const TASK_NOT_FOUND: &str = "-32001";
const UNSUPPORTED_OPERATION: &str = "-32004";
const VERSION_NOT_SUPPORTED: &str = "-32009";

const CALLER_FIX: &str =
    "have the caller retry or report this failure, and never take what came for a whole reply";

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        let role = context.detected.role();
        let Some(error) = event.error() else {
            if event.kind == Kind::Chunk && event.deltas.iter().any(is_failed_finish) {
                report_failed_finish(context, findings);
            }
            return;
        };
        findings.report(&RULE, || {
            if let Some(draft) = extension_advice::finding(&error.json.to_value(), context.exchange)
            {
                return draft.at(event, event.span, "");
            }
            let code = error.code.as_deref();
            let shown_code = code
                .map(|code| format!(" {}", shortened(code, 40)))
                .unwrap_or_default();
            let reason = quoted_at_length(&error.message);
            let message = format!(
                "the {} answered with error{shown_code}: {reason}",
                role.noun()
            );
            let draft = Draft::new(message).at(event, event.span, "");
            if role != Role::Agent {
                return draft.fix(CALLER_FIX);
            }
            match code.and_then(|code| next_step(code, context.exchange)) {
                Some(fix) => draft.fix(fix),
                None => draft,
            }
        });
    }
}

fn is_failed_finish(delta: &Delta<'_>) -> bool {
    matches!(delta, Delta::Finish(StopReason::Error))
}

/// Reports a reply that is well formed, and ends by saying that it failed.
fn report_failed_finish(context: &EventContext<'_>, findings: &mut Findings) {
    let event = context.event;
    if context.detected.role() != Role::Tool {
        return findings.report(&RULE, || {
            Draft::new("the model gave an error as its stop reason")
                .at(event, event.span, "")
                .effect("the client raises nothing, so the reply may pass for a whole one")
                .fix(CALLER_FIX)
        });
    }
    findings.report_at_most(Severity::Warning, &RULE, || {
        let text: String = event.contents().map(|content| content.text()).collect();
        Draft::new(format!("the tool failed: {}", quoted_at_length(&text)))
            .in_event(Some(event.number))
            .effect("the client raises nothing, so the error may pass for the tool's result")
            .fix("have the caller check `isError`, and tell its model or its user")
    });
}

/// Returns advice that fits the error's code, if there is any.
fn next_step(code: &str, exchange: &ExchangeInfo) -> Option<String> {
    let is_relayed = exchange.relayed_request().is_some();
    let advice = match code {
        "UNAUTHENTICATED" | "PERMISSION_DENIED" => {
            return Some(credential_advice::advice(exchange));
        }
        PARSE_ERROR
        | INVALID_REQUEST
        | METHOD_NOT_FOUND
        | INVALID_PARAMS
        | VERSION_NOT_SUPPORTED
            if is_relayed =>
        {
            "the agent blames the request: correct the client, or the versions in the agent's card"
        }
        METHOD_NOT_FOUND | VERSION_NOT_SUPPORTED => {
            "the agent speaks another version: correct its card, or pass --a2a-version"
        }
        UNSUPPORTED_OPERATION if exchange.operation() == Some(Operation::Subscribe) => {
            "a task that has finished takes no subscription: get the task instead"
        }
        UNSUPPORTED_OPERATION => {
            "if the agent cannot stream, set `streaming` to false in its card, or pass --no-stream"
        }
        TASK_NOT_FOUND => "check the task id; the agent may have restarted and lost its tasks",
        _ => return None,
    };
    Some(advice.to_owned())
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
