//! Finds the credentials in a request that another client wrote.

use a2alab_capture::from_base64;
use a2alab_capture::mask::names_a_credential;
use a2alab_http::client::Outbound;
use a2alab_http::credentials::secrets_in;
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::security::Scheme;
use serde_json::Value;

use super::Relayed;

/// The request with its credentials marked for the record, and the credentials themselves.
pub(super) fn set_apart(request: &Relayed, card: Option<&Card>) -> (Outbound, Vec<String>) {
    let schemes = card.map(Card::schemes).unwrap_or_default();
    let is_credential = |name: &str| {
        names_a_credential(name)
            || schemes.iter().any(|declared| {
                matches!(&declared.scheme, Scheme::ApiKey { name: key, .. } if key.eq_ignore_ascii_case(name))
            })
    };
    let (mut shown, mut secrets) = (request.outbound(), Vec::new());
    for (name, value) in shown
        .headers
        .iter_mut()
        .filter(|(name, _)| is_credential(name.as_str()))
    {
        value.set_sensitive(true);
        let text = String::from_utf8_lossy(value.as_bytes());
        secrets.extend(
            secrets_in(name, &text)
                .into_iter()
                .chain(password_in(&text)),
        );
    }
    let mut query = Vec::new();
    for pair in request
        .url
        .query()
        .into_iter()
        .flat_map(|query| query.split('&'))
    {
        let decoded = url::form_urlencoded::parse(pair.as_bytes()).next();
        match decoded
            .filter(|(name, _)| is_credential(name))
            .zip(pair.split_once('='))
        {
            Some(((decoded_name, secret), (name, value))) => {
                // A page token is the agent's own, and stands in its reply.
                secrets.extend((decoded_name != "pageToken").then(|| secret.into_owned()));
                query.push(format!("{name}={}", "*".repeat(value.len())));
            }
            None => query.push(pair.to_owned()),
        }
    }
    shown
        .url
        .set_query(request.url.query().map(|_| query.join("&")).as_deref());
    shown.body = String::from_utf8_lossy(&request.body).into_owned();
    webhook_secrets(
        &serde_json::from_str(&shown.body).unwrap_or_default(),
        &mut secrets,
    );
    (shown, secrets)
}

fn password_in(header: &str) -> Option<String> {
    let (_, encoded) = header
        .split_once(' ')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
    Some(
        String::from_utf8(from_base64(encoded)?)
            .ok()?
            .split_once(':')?
            .1
            .to_owned(),
    )
}

/// A push notification's settings stand in another place in each version, but always have a `url`.
fn webhook_secrets(json: &Value, secrets: &mut Vec<String>) {
    let Some(object) = json.as_object() else {
        return;
    };
    if json["url"].is_string() {
        let given = [&json["token"], &json["authentication"]["credentials"]];
        secrets.extend(
            given
                .into_iter()
                .filter_map(Value::as_str)
                .map(str::to_owned),
        );
    }
    object
        .values()
        .for_each(|value| webhook_secrets(value, secrets));
}
