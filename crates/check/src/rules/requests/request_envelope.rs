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
pub struct Checker {
    /// An extension may add a method, so the agent has the last word.
    if_refused: Option<Box<Draft>>,
}

impl Check for Checker {
    fn request(
        &mut self,
        asked @ RequestContext { request, call }: &RequestContext<'_>,
        findings: &mut Findings,
    ) {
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
            Ok(json) => match lack_in(&json) {
                Some(lack) => (lack.to_owned(), 0),
                None if call.is_some() => return,
                None => return self.if_refused = Some(Box::new(unknown(&json, asked))),
            },
        };
        findings.report(&RULE, || {
            Draft::new(message).showing(asked.excerpt(at..at + 1))
        });
    }

    fn finish(
        &mut self,
        FinishContext { exchange, .. }: &FinishContext<'_>,
        findings: &mut Findings,
    ) {
        let is_refused = findings.has(&rpc_error::RULE)
            || matches!(exchange.status(), Some(400 | 404 | 405 | 422));
        if let Some(draft) = self.if_refused.take().filter(|_| is_refused) {
            findings.report(&RULE, || *draft);
        }
    }
}

fn offset_of(error: &serde_json::Error, text: &str) -> usize {
    let line: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    line + error.column().saturating_sub(1)
}

/// `None` too for an object that is not meant as JSON-RPC.
fn lack_in(json: &Value) -> Option<&'static str> {
    match () {
        () if json["jsonrpc"].is_null() && json["method"].is_null() => None,
        () if json["jsonrpc"] != "2.0" => Some("the request lacks `\"jsonrpc\": \"2.0\"`"),
        () if !json["method"].is_string() => Some("the request has no `method`"),
        () if !json["id"].is_string() && !json["id"].is_number() => Some(
            "the request has no `id` that is a string or a number, so no reply can be matched to it",
        ),
        () => None,
    }
}

fn unknown(json: &Value, asked: &RequestContext<'_>) -> Draft {
    let Some(method) = json["method"].as_str() else {
        return Draft::new("the request is no JSON-RPC call, and its path is no HTTP+JSON route")
            .showing(asked.excerpt(0..1));
    };
    let at = asked
        .request
        .body
        .find(&format!("\"{method}\""))
        .map_or(0..1, |at| at..at + method.len() + 2);
    let meant = match method {
        "tasks/send" => Some("message/send"),
        "tasks/sendSubscribe" => Some("message/stream"),
        _ => crate::yaml::closest(method, Operation::methods()),
    };
    Draft::new(format!("A2A 0.2 to 1.0 have no method {}", quoted(method)))
        .showing(asked.excerpt(at))
        .fix(match meant {
            Some(meant) => format!("call `{meant}`"),
            None => "call one of A2A's methods, such as `SendStreamingMessage`".to_owned(),
        })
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
