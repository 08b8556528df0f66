//! Checks the key that a request brings, and keeps it out of the journal.

use axum::http::HeaderMap;
use serde_json::Value;

/// A shorter key, such as `test`, is likely to be an ordinary word of the prompt too.
const SHORTEST_MASKED: usize = 8;
/// Where a body carries credentials: for a gateway, and for the MCP servers that the vendor is to call.
const SECRET_FIELDS: [&str; 4] = ["api_key", "authorization", "authorization_token", "headers"];

pub(crate) struct Credentials(Vec<String>);

impl Credentials {
    pub fn of(headers: &HeaderMap) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let bearer = header("authorization")
            .and_then(|value| value.split_once(' '))
            .and_then(|(scheme, key)| scheme.eq_ignore_ascii_case("bearer").then_some(key));
        let keys = [bearer, header("x-api-key"), header("api-key")];
        Self(keys.into_iter().flatten().map(str::to_owned).collect())
    }

    pub fn include(&self, key: &str) -> bool {
        self.0.iter().any(|given| given == key)
    }

    pub fn masked(&self, text: &str) -> String {
        let keys = self.0.iter().filter(|key| key.len() >= SHORTEST_MASKED);
        keys.fold(text.to_owned(), |text, key| {
            text.replace(key, &"*".repeat(key.len()))
        })
    }

    pub fn mask_request(&self, request: &mut Value) {
        edit_strings(request, &|text| self.masked(text));
        mask_secret_fields(request);
        for list in ["tools", "mcp_servers"] {
            let items = request.get_mut(list).and_then(Value::as_array_mut);
            items.into_iter().flatten().for_each(mask_secret_fields);
        }
    }
}

fn mask_secret_fields(object: &mut Value) {
    for field in SECRET_FIELDS {
        if let Some(secret) = object.get_mut(field) {
            edit_strings(secret, &|text| "*".repeat(text.len()));
        }
    }
}

/// The parser has bounded the depth.
fn edit_strings(value: &mut Value, edit: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, edit)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| edit_strings(field, edit)),
        _ => {}
    }
}
