//! Advises the user on what to do when an agent refuses the credentials.

use a2alab_capture::Request;
use a2alab_wire::a2a::security::{Scheme, described};

use crate::exchange::ExchangeInfo;
use crate::text::quoted;

/// Names the schemes and scopes that the card asks for, and the next step.
pub fn advice(exchange: &ExchangeInfo) -> String {
    let schemes = exchange
        .card
        .as_ref()
        .map(|card| card.schemes())
        .unwrap_or_default();
    let challenge = exchange
        .response
        .as_ref()
        .and_then(|response| response.header("www-authenticate"));
    let asked = if !schemes.is_empty() {
        format!("the card asks for {}", described(&schemes))
    } else if let Some(challenge) = challenge {
        format!("the server asks for {}", quoted(challenge))
    } else {
        "neither the card nor the server names a scheme".to_owned()
    };
    let was_sent = exchange.request.as_ref().is_some_and(has_credential);
    let next_step = if !was_sent {
        how_to_pass(schemes.first().map(|first| &first.scheme))
    } else if exchange.status() == Some(403) {
        "the credential that was sent lacks the permission or scope"
    } else {
        "the credential that was sent is wrong, expired or of another kind"
    };
    format!("{asked}: {next_step}")
}

/// Returns whether the request carried a credential, which a record holds as asterisks.
fn has_credential(request: &Request) -> bool {
    request.url.contains("=*")
        || request
            .headers
            .iter()
            .any(|(_, value)| value.ends_with('*'))
}

/// Names the flags that pass a credential for `scheme`.
fn how_to_pass(scheme: Option<&Scheme>) -> &'static str {
    match scheme {
        Some(Scheme::ApiKey { .. }) => "pass it with --api-key",
        Some(Scheme::Bearer | Scheme::OpenId | Scheme::OAuth { token_url: None }) => {
            "pass it with --token, or set A2ALAB_TOKEN"
        }
        Some(Scheme::OAuth { .. }) => {
            "pass --client-id and --client-secret, or a token with --token"
        }
        Some(Scheme::Basic) => "pass them with --basic USER:PASSWORD",
        Some(Scheme::ClientCertificate) => "pass it with --cert and --key",
        _ => "pass a credential with --token, --api-key or --header",
    }
}
