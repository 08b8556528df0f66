//! Explains an agent's refusal of a request that lacks a required extension. The agent is right to
//! refuse it (A2A 1.0 §3.3.4), so the advice is about the request.

use a2alab_wire::a2a::error_code::Code;
use a2alab_wire::a2a::{Version, required_extensions};
use serde_json::Value;

use crate::exchange::ExchangeInfo;
use crate::findings::Draft;
use crate::text::quoted_at_length;

/// Returns the finding for `error`, if that asks for an extension.
pub fn finding(error: &Value, exchange: &ExchangeInfo) -> Option<Draft> {
    if Code::of(error) != Some(Code::ExtensionSupportRequired) {
        return None;
    }
    let reason = quoted_at_length(error["message"].as_str().unwrap_or_default());
    let message = format!("the request lacks an extension that the agent requires: {reason}");
    Some(Draft::new(message).fix(next_step(exchange)))
}

fn next_step(exchange: &ExchangeInfo) -> String {
    let variant = exchange.protocol.and_then(|protocol| protocol.a2a());
    let version = variant.map_or(Version::V10, |variant| variant.version);
    let header = required_extensions::header_name(version);
    let how = if exchange.relayed_request().is_some() {
        format!("the client must list its URI in the header {header}")
    } else {
        format!("declare it with --header '{header}: URI'")
    };
    let Some(card) = &exchange.card else {
        return format!("find the extension in the agent's card; {how}");
    };
    let required = required_extensions::of_card(&card.json);
    if required.is_empty() {
        return format!("the card marks no extension as required, so ask which it is; {how}");
    }
    let sent = exchange.request.iter().flat_map(|request| &request.headers);
    let sent = sent.map(|(name, value)| (name.as_str(), value.as_str()));
    match required_extensions::undeclared(&required, sent).first() {
        Some(uri) => format!("the card requires {}; {how}", quoted_at_length(uri)),
        None => format!(
            "the request declared what the card requires ({}), so add the data that the extension \
             asks for, as with --metadata",
            quoted_at_length(&required.join(", "))
        ),
    }
}
