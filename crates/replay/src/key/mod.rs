//! Reduces a request to what it means, so that two which mean the same are equal.

mod fields;
mod ignored;
#[cfg(test)]
mod tests;
mod volatile;

use a2alab_capture::mask::{Mask, SecretFinder, for_each_string};
use a2alab_capture::{header, media_type};
use a2alab_wire::protocols::{AskedMessage, Speaker};
pub use ignored::{IgnoreError, Ignored};
use jiff::Timestamp;
use serde_json::{Map, Value, json};
use volatile::{Time, VolatileValues};

use crate::masking;
use crate::request::{CallKind, ReadRequest};

/// How requests are compared.
#[derive(Clone, Default)]
pub struct Matching {
    pub ignored: Vec<Ignored>,
    /// The secrets that a recording does not hold, though a request may.
    pub secrets: Mask,
}

impl Matching {
    /// Returns `text` with the same mask for each credential, whether it was recorded or is live.
    pub(crate) fn masked(&self, text: &str) -> String {
        masking::with_even_masks(&self.secrets.text(text))
    }
}

/// What a request means.
#[derive(Clone, Debug)]
pub struct RequestKey {
    /// The request as JSON, with a placeholder for each value that changes by itself.
    pub text: String,
    /// The generated ids that were taken out. They can tell equal requests apart.
    ids: Vec<String>,
    /// The id of the reply after which the provider is to carry on.
    pub(crate) continues: Option<String>,
    /// The times that were taken out.
    times: Vec<Time>,
    /// When the request was made.
    made_at: Option<Timestamp>,
}

impl RequestKey {
    /// Keeps all that can make a difference to the reply.
    pub fn of(request: &ReadRequest<'_>, matching: &Matching) -> Self {
        let shape = request.protocol.request_fields();
        let mut finder = masking::finder_of(request);
        let mut body = body_of(request, &finder);
        finder.search_and_mask_body(&mut body);
        let mut query = Value::from(parameters(request.query, &finder));
        let secrets = masking::sure_secrets(finder);
        let mut mask = |text: &mut String| {
            for secret in &secrets {
                if text.contains(secret.as_str()) {
                    *text = text.replace(secret.as_str(), masking::MASKED);
                }
            }
            *text = matching.masked(text);
        };
        let mut route = request.route();
        mask(&mut route);
        for_each_string(&mut query, &mut mask);
        for_each_string(&mut body, &mut mask);
        if request.rpc_id().is_some() {
            fields::remove(&mut body, "id");
        }
        for ignored in &matching.ignored {
            ignored.remove_from(&mut body);
        }
        let ids = fields::normalize(&mut body, &shape);

        let mut whole = json!({"route": route, "body": body});
        if query != json!({}) {
            whole["query"] = query;
        }
        for name in shape.headers {
            if let Some(value) = header(&request.request.headers, name) {
                whole["headers"][name] = value.into();
            }
        }
        Self::without_volatile_values(whole, ids, request)
    }

    /// Keeps only the turn that a model is asked about: the user's latest text, and what followed.
    /// That is the same whatever the system prompt holds, or the agent remembers.
    pub fn of_turn(request: &ReadRequest<'_>, matching: &Matching) -> Self {
        let Some(asked) = request
            .asked
            .as_ref()
            .filter(|_| request.kind() == CallKind::Model)
        else {
            return Self::of(request, matching);
        };
        let is_users = |message: &AskedMessage| message.role == Speaker::User;
        let start = asked.messages.iter().rposition(is_users).unwrap_or(0);
        let message = |message: &AskedMessage| {
            let calls = message.tool_calls.iter();
            let calls: Vec<_> = calls
                .map(|call| json!([call.name, call.arguments]))
                .collect();
            json!({"role": message.role, "text": message.text, "tool_calls": calls})
        };
        let mut body = json!({
            "model": asked.model,
            "stream": request.body["stream"],
            "tools": asked.tools,
            "messages": asked.messages[start..].iter().map(message).collect::<Value>(),
        });
        for ignored in &matching.ignored {
            ignored.remove_from(&mut body);
        }
        fields::normalize(&mut body, &fields::OF_TURN);
        let whole = json!({"route": request.route(), "body": body});
        Self::without_volatile_values(whole, Vec::new(), request)
    }

    fn without_volatile_values(
        mut whole: Value,
        mut ids: Vec<String>,
        request: &ReadRequest<'_>,
    ) -> Self {
        let mut volatile = VolatileValues::new(request);
        volatile.take_from(&mut whole["body"]);
        ids.extend(volatile.ids);
        Self {
            text: whole.to_string(),
            ids,
            continues: request
                .asked
                .as_ref()
                .and_then(|it| it.previous_response_id.clone()),
            times: volatile.times,
            made_at: request.request.start_time(),
        }
    }

    /// Returns whether this recorded request means the same as the `live` one.
    pub fn accepts(&self, live: &Self) -> bool {
        self.text == live.text && self.differing_times(live).next().is_none()
    }

    /// Lists the times that differ, as recorded and as sent, and are not just the clock's.
    pub(crate) fn differing_times<'a>(
        &'a self,
        live: &'a Self,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        let pairs = self.times.iter().zip(&live.times);
        pairs
            .filter(|(recorded, sent)| !recorded.accepts(self.made_at, sent, live.made_at))
            .map(|(recorded, sent)| (recorded.text.as_str(), sent.text.as_str()))
    }

    /// Counts the ids that the two have in common. A replayed reply gave those to the caller.
    pub(crate) fn shared_ids(&self, live: &Self) -> usize {
        let pairs = self.ids.iter().zip(&live.ids);
        pairs.filter(|(recorded, sent)| recorded == sent).count()
    }
}

/// Returns the body as JSON. A form becomes an object, and any other text a string.
fn body_of(request: &ReadRequest<'_>, finder: &SecretFinder) -> Value {
    let text = &request.request.body;
    if !request.body.is_null() || text.is_empty() {
        request.body.clone()
    } else if media_type(&request.request.headers).as_deref() == Some(masking::FORM) {
        parameters(text, finder).into()
    } else {
        text.as_str().into()
    }
}

/// Reads a query or a form, without its credentials. The names are sorted.
fn parameters(query: &str, finder: &SecretFinder) -> Map<String, Value> {
    let mut all = Map::new();
    for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
        if !finder.is_secret(&name, &value)
            && let Value::Array(values) = all.entry(name).or_insert(json!([]))
        {
            values.push(value.into());
        }
    }
    all.sort_keys();
    all
}
