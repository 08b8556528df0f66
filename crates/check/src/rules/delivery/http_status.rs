use a2alab_capture::Response;
use a2alab_wire::protocols::{Expectation, ProtocolId, Role};
use serde_json::Value;

use crate::dropped::Gateway;
use crate::exchange::ExchangeInfo;
use crate::rules::prelude::*;
use crate::rules::{credential_advice, extension_advice};

declare_rule! {
    /// The HTTP status is not a success.
    ///
    /// For 401 and 403, the finding says which credential the card asks for, and a live command exits
    /// with 4. The body is an error page, so no other rule but `secret-leak` is applied to it.
    ///
    /// An MCP server may refuse what is optional, such as `server/discover` or a standing stream. In
    /// an API that a2alab does not read, a redirect is fine and a status below 500 is a warning.
    id: "http-status",
    level: Severity::Error,
    group: Group::Delivery,
    scope: Scope::Http,
    judges_any_reply: true,
    voids_the_body: true,
    refuses: Refuses::Always,
    inherited: Inherited::Failure,
    effect: "an error in place of the answer",
    fix: "read the log of the agent, or of the proxy in front of it",
    spec: Some(Spec::A2a("A2A 1.0 §3.3.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

/// The most characters of a redirect's address that a fix shows.
const MAX_URL_LENGTH: usize = 200;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let exchange = context.exchange;
        let Some(response) = &exchange.response else {
            return;
        };
        let ceiling = match (response.status, exchange.role()) {
            _ if response.is_success() => return,
            (500.., _) => Severity::Error,
            _ if exchange.expectation == Expectation::Nothing => return,
            (..400, Role::Unknown) => return,
            (_, Role::Unknown) => Severity::Warning,
            _ => Severity::Error,
        };
        let body: Value = serde_json::from_slice(&exchange.body_sample).unwrap_or_default();
        if let Some(draft) = extension_advice::finding(&body["error"], exchange) {
            findings.report(&RULE, || draft);
            return;
        }
        let status = response.status;
        let name = http::StatusCode::from_u16(status)
            .ok()
            .and_then(|code| code.canonical_reason());
        let mut message = match name {
            Some(name) => format!("the server answered HTTP {status} {name}"),
            None => format!("the server answered HTTP {status}"),
        };
        if let Some(reason) = reason(&exchange.body_sample)
            && !name.is_some_and(|name| name.eq_ignore_ascii_case(&reason))
        {
            message = format!("{message}: {}", quoted_at_length(&reason));
        }
        let draft = Draft::new(message);
        findings.report_at_most(ceiling, &RULE, || match next_step(response, exchange) {
            Some(fix) => draft.fix(fix),
            None => draft,
        });
    }
}

/// Returns what an error response's body says, unless it is an HTML page.
fn reason(body: &[u8]) -> Option<String> {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let stated = [
        &json["error"]["message"],
        &json[0]["error"]["message"],
        &json["message"],
        &json["detail"],
        &json["error"],
    ]
    .into_iter()
    .find_map(Value::as_str);
    let text = stated.map_or_else(|| String::from_utf8_lossy(body), Into::into);
    let text = text.trim();
    if text.is_empty() || text.starts_with('<') {
        return None;
    }
    Some(text.to_owned())
}

/// Returns advice that fits the response's status, if there is any.
fn next_step(response: &Response, exchange: &ExchangeInfo) -> Option<String> {
    let is_agent = exchange.role() == Role::Agent;
    Some(match response.status {
        403 if exchange.refuses_host() => {
            "the server is a2alab's own: give it --allow-host with the name that you call it by"
                .to_owned()
        }
        401 | 403 if !is_agent => "check the credential that the caller sends".to_owned(),
        408 | 429 | 500.. if !is_agent => {
            "have the caller retry after a wait, and report the failure if it lasts".to_owned()
        }
        400.. if !is_agent => "check the address and the request that the caller sends".to_owned(),
        400 | 404 | 405 | 422
            if let Some(protocol) = exchange.protocol.filter(|it| it.chat_endpoint().is_some()) =>
        {
            let is_a_model_api = protocol.other().is_some_and(ProtocolId::is_a_model_api);
            let model = if is_a_model_api { " and that --model names a model that it has" } else { "" };
            format!("check that this URL takes {protocol}{model}, and give any field that it needs with --metadata")
        }
        401 | 403 => credential_advice::advice(exchange),
        404 | 405 if exchange.card.is_some() => {
            "check the address in the agent's card, or give the right one with --endpoint".to_owned()
        }
        404 | 405 => {
            "no agent answers at this path: give the agent's base URL, its endpoint or its card's URL"
                .to_owned()
        }
        429 => match response.header("retry-after") {
            Some(wait) => format!(
                "the agent is limiting requests: wait and retry (Retry-After: {})",
                shortened(wait, 40)
            ),
            None => "the agent is limiting requests: wait and retry".to_owned(),
        },
        300..=399 => {
            let location = shortened(response.header("location")?, MAX_URL_LENGTH); format!("use the address that it points to: {location}")
        }
        504 | 524 => {
            let settings = Gateway::of(response).map_or("its timeout", |gateway| gateway.settings);
            format!("the gateway stopped waiting for the agent: raise {settings}, or have the agent start its stream before the slow work")
        }
        502 | 503 => {
            "the proxy cannot reach the agent: check that it is up; --wait gives it time to start".to_owned()
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_refusal_is_one_finding_that_names_the_scheme() {
        let card = serde_json::json!({"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}});
        let finding = empty()
            .served(401, &[])
            .with_card(card)
            .raw(r#"{"error":"bad key"}"#)
            .fires(&RULE);
        assert_eq!(
            finding.message,
            "the server answered HTTP 401 Unauthorized: \"bad key\""
        );
        assert_eq!(
            finding.fix,
            "the card asks for an API key in the header X-Key: pass it with --api-key"
        );
    }

    #[test]
    fn a_success_is_fine() {
        answer("Hi").live().passes();
    }
}
