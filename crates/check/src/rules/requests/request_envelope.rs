use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::request::Operation;
use serde_json::Value;

use crate::rules::prelude::*;
use crate::rules::protocol::rpc_error;

declare_rule! {
    /// A client's request is no A2A call.
    ///
    /// Fires when the body is not one JSON object, or a JSON-RPC request lacks `"jsonrpc": "2.0"`, its
    /// `method` or its `id`. It also fires on a method or route that A2A does not have, if the agent
    /// refuses it.
    ///
    /// Id 0 is fine. So is an extension's method that the agent answers, and an HTTP+JSON call with no body.
    id: "request-envelope",
    level: Severity::Error,
    group: Group::Requests,
    scope: Scope::A2a,
    judges_any_reply: true,
    survives_an_error_page: true,
    effect: "an error in place of the answer, from any agent that checks",
    fix: "send one JSON object; on JSON-RPC, with `jsonrpc`, `id`, `method` and `params`",
    spec: Some(Spec::A2a("A2A 1.0 §5.3 and §9.3")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// The finding on an unknown method. An extension may add methods, so it counts only if the
    /// agent refuses the call.
    if_refused: Option<Box<Draft>>,
}

impl Check for Checker {
    fn request(&mut self, context: &RequestContext<'_>, findings: &mut Findings) {
        let request = context.request;
        let call = context.call;
        let is_rest = call.is_some_and(|call| call.protocol.binding == Binding::Rest);
        if is_rest && request.body.is_empty() {
            return;
        }
        let (message, at) = match serde_json::from_str::<Value>(&request.body) {
            _ if request.body.is_empty() => ("the request has no body".to_owned(), 0),
            Err(error) => (
                format!("the request is not JSON: {error}"),
                offset_of(&error, &request.body),
            ),
            Ok(json) if !json.is_object() => ("the request is not one JSON object".to_owned(), 0),
            Ok(_) if is_rest => return,
            Ok(json) => match missing_member(&json) {
                Some(message) => (message.to_owned(), 0),
                None if call.is_some() => return,
                None => {
                    self.if_refused = Some(Box::new(unknown_call(&json, context)));
                    return;
                }
            },
        };
        findings.report(&RULE, || {
            Draft::new(message).with_excerpt(context.excerpt(at..at + 1))
        });
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let is_refused = findings.has(&rpc_error::RULE)
            || matches!(context.exchange.status(), Some(400 | 404 | 405 | 422));
        if let Some(draft) = self.if_refused.take()
            && is_refused
        {
            findings.report(&RULE, || *draft);
        }
    }
}

/// Returns the byte offset in `text` at which parsing failed.
fn offset_of(error: &serde_json::Error, text: &str) -> usize {
    let line_start: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    line_start + error.column().saturating_sub(1)
}

/// Says what a JSON-RPC request lacks. Returns `None` if it lacks nothing, or is not meant as
/// JSON-RPC.
fn missing_member(json: &Value) -> Option<&'static str> {
    if json["jsonrpc"].is_null() && json["method"].is_null() {
        None
    } else if json["jsonrpc"] != "2.0" {
        Some("the request lacks `\"jsonrpc\": \"2.0\"`")
    } else if !json["method"].is_string() {
        Some("the request has no `method`")
    } else if !json["id"].is_string() && !json["id"].is_number() {
        Some(
            "the request has no `id` that is a string or a number, so no reply can be matched to it",
        )
    } else {
        None
    }
}

/// Words the finding for a request that names no method or route of A2A.
fn unknown_call(json: &Value, context: &RequestContext<'_>) -> Draft {
    let Some(method) = json["method"].as_str() else {
        return Draft::new("the request is no JSON-RPC call, and its path is no HTTP+JSON route")
            .with_excerpt(context.excerpt(0..1));
    };
    let at = context
        .request
        .body
        .find(&format!("\"{method}\""))
        .map_or(0..1, |at| at..at + method.len() + 2);
    let meant = match method {
        "tasks/send" => Some("message/send"),
        "tasks/sendSubscribe" => Some("message/stream"),
        _ => crate::closest(method, Operation::methods()),
    };
    let fix = match meant {
        Some(meant) => format!("call `{meant}`"),
        None => "call one of A2A's methods, such as `SendStreamingMessage`".to_owned(),
    };
    Draft::new(format!("A2A 0.2 to 1.0 have no method {}", quoted(method)))
        .with_excerpt(context.excerpt(at))
        .fix(fix)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    const REFUSAL: &str = r#"{"jsonrpc":"2.0","id":"r1","error":{"code":-32601,"message":"No"}}"#;

    #[test]
    fn a_broken_envelope_is_reported_though_the_agent_forgives_it() {
        assert!(
            answer("Hi")
                .relayed_with(r#""jsonrpc":"2.0","#, "")
                .fires(&RULE)
                .message
                .contains("jsonrpc")
        );
        let cut = answer("Hi")
            .relayed(|request| request.body = "{\n\"é\": nul".into())
            .fires(&RULE);
        assert!(
            cut.message.starts_with("the request is not JSON"),
            "{}",
            cut.message
        );
    }

    #[test]
    fn a_refused_method_gets_a_suggestion() {
        let run = empty()
            .raw(REFUSAL)
            .relayed_with("SendStreamingMessage", "SendStreamMessage")
            .run();
        let found: Vec<_> = run.findings.iter().map(|finding| finding.rule).collect();
        assert_eq!(found, ["rpc-error", RULE.id]);
        assert_eq!(run.findings[1].fix, "call `SendStreamingMessage`");
    }

    #[test]
    fn an_extensions_method_and_a_list_are_fine() {
        let reply = || empty().raw(r#"{"jsonrpc":"2.0","id":"r1","result":{"tasks":[]}}"#);
        reply()
            .relayed_with("SendStreamingMessage", "tasks/search")
            .passes();
        reply()
            .relayed_with("SendStreamingMessage", "ListTasks")
            .passes();
    }
}
