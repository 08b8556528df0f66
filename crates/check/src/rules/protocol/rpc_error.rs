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
    id: "rpc-error",
    level: Severity::Error,
    group: Group::Protocol,
    scope: Scope::Any,
    judges_any_reply: true,
    refuses: Refuses::Always,
    harm: Harm::Ending,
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

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        let Some(error) = event.error() else { return };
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
            let message = format!("the agent answered with error{shown_code}: {reason}");
            let draft = Draft::new(message).at(event, event.span, "");
            match code.and_then(|code| next_step(code, context.exchange)) {
                Some(fix) => draft.fix(fix),
                None => draft,
            }
        });
    }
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
