//! Finds the secrets in a request: the values that a response must not repeat.
//!
//! A name that suggests a credential is enough to mask a value where it stands. It is not enough to
//! search the response for it: `X-Auth-Request-Email` holds an address that an agent may well use.

use std::borrow::Cow;

use reqwest::header::HeaderMap;
use serde_json::{Map, Value};

use super::MIN_SECRET_LENGTH;
use super::harmless::{is_descriptive, is_harmless};
use super::names::{holds_a_secret, is_masked, may_hold_a_session, names_a_credential, stars};
use crate::from_base64;

/// Body fields that hold a credential at any depth.
const KEY_FIELDS: [&str; 3] = ["api_key", "apiKey", "authorization_token"];
/// Lists in a body whose items say how to reach another server, as the body itself may for a
/// gateway.
const SERVER_LISTS: [&str; 2] = ["tools", "mcp_servers"];

/// Collects the secrets from the parts of one request.
#[derive(Default)]
pub struct SecretFinder {
    declared_names: Vec<String>,
    secrets: Vec<String>,
}

impl SecretFinder {
    /// Makes a finder that also knows the headers and parameters in which a server says it takes a
    /// key.
    pub fn with_declared_names(declared_names: Vec<String>) -> Self {
        Self {
            declared_names,
            secrets: Vec::new(),
        }
    }

    pub fn into_secrets(self) -> Vec<String> {
        self.secrets
    }

    /// Returns whether a header or parameter of this name is masked in the recorded request.
    pub fn masks(&self, name: &str) -> bool {
        names_a_credential(name) || self.is_declared(name)
    }

    pub fn search_headers(&mut self, headers: &HeaderMap) {
        for (name, value) in headers {
            self.search_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        }
    }

    pub fn search_header(&mut self, name: &str, value: &str) {
        if name.eq_ignore_ascii_case("cookie") {
            self.search_cookies(value);
        } else if self.is_secret(name, value) {
            // A scheme is one word, so these are all the words of a password.
            let is_a_phrase = value.split(' ').nth(2).is_some() && !is_authorization(name);
            if is_a_phrase {
                self.secrets.push(value.to_owned());
            }
            self.add_credential(value);
        }
    }

    /// Searches the query of a URL, given without its `?`.
    pub fn search_query(&mut self, query: &str) {
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            if self.is_secret(&name, &value) {
                self.secrets.push(value.into_owned());
            }
        }
    }

    /// Searches a body that may be JSON, and returns it with what a [`Mask`](super::Mask) would miss
    /// masked. It keeps its bytes unless it has a credential that is too short for a mask to learn.
    pub fn search_body_text<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let Ok(mut body) = serde_json::from_str(text) else {
            return text.into();
        };
        let known = self.secrets.len();
        self.search_and_mask_body(&mut body);
        let is_missed = |secret: &String| secret.len() < MIN_SECRET_LENGTH && !is_masked(secret);
        if self.secrets[known..].iter().any(is_missed) {
            body.to_string().into()
        } else {
            text.into()
        }
    }

    /// Searches a JSON body, and masks the fields that hold credentials, however short they are.
    pub fn search_and_mask_body(&mut self, body: &mut Value) {
        for list in SERVER_LISTS {
            if let Some(servers) = body.get_mut(list).and_then(Value::as_array_mut) {
                for server in servers {
                    self.search_server_settings(server);
                }
            }
        }
        self.search_server_settings(body);
        self.search_nested(body);
    }

    fn search_server_settings(&mut self, settings: &mut Value) {
        if let Some(authorization) = settings.get_mut("authorization") {
            for_each_string(authorization, &mut |text| {
                self.add_credential(text);
                *text = stars(text);
            });
        }
        let Some(headers) = settings.get_mut("headers") else {
            return;
        };
        for (name, value) in headers.as_object().into_iter().flatten() {
            if let Some(value) = value.as_str() {
                self.search_header(name, value);
            }
        }
        for_each_string(headers, &mut |text| *text = stars(text));
    }

    /// The JSON parser has bounded the depth of this recursion.
    fn search_nested(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => {
                for item in items {
                    self.search_nested(item);
                }
            }
            Value::Object(fields) => {
                for name in KEY_FIELDS {
                    self.take_field(fields.get_mut(name));
                }
                self.search_webhook(fields);
                for (name, field) in fields {
                    match field {
                        Value::String(text) if holds_a_secret(name, text) && !is_masked(text) => {
                            self.add_field(name, text);
                            *text = stars(text);
                        }
                        other => self.search_nested(other),
                    }
                }
            }
            _ => {}
        }
    }

    /// A webhook's settings stand in another place in each version of A2A, but always have a `url`.
    fn search_webhook(&mut self, fields: &mut Map<String, Value>) {
        if !fields.get("url").is_some_and(Value::is_string) {
            return;
        }
        self.take_field(fields.get_mut("token"));
        if let Some(authentication) = fields.get_mut("authentication") {
            self.take_field(authentication.get_mut("credentials"));
        }
    }

    fn add_field(&mut self, name: &str, value: &str) {
        if is_authorization(name) {
            self.add_credential(value);
        } else {
            self.secrets.push(value.to_owned());
        }
    }

    fn take_field(&mut self, field: Option<&mut Value>) {
        if let Some(Value::String(secret)) = field {
            let masked = stars(secret);
            self.secrets.push(std::mem::replace(secret, masked));
        }
    }

    fn search_cookies(&mut self, header: &str) {
        for cookie in header.split(';') {
            let Some((name, value)) = cookie.trim().split_once('=') else {
                continue;
            };
            let is_session = may_hold_a_session(name, value) && !is_descriptive(name, value);
            if is_session || self.is_declared(name) {
                self.secrets.push(value.to_owned());
            }
        }
    }

    /// Adds a header's value, which may begin with a scheme such as `Bearer`.
    fn add_credential(&mut self, value: &str) {
        let (scheme, credential) = value.rsplit_once(' ').unwrap_or(("", value));
        self.secrets.push(credential.to_owned());
        if scheme.trim().eq_ignore_ascii_case("basic") {
            self.secrets.extend(basic_secret(credential));
        }
    }

    fn is_declared(&self, name: &str) -> bool {
        self.declared_names
            .iter()
            .any(|declared| declared.eq_ignore_ascii_case(name))
    }

    /// Returns whether a header or parameter holds a secret, and does not just have a name like one.
    pub fn is_secret(&self, name: &str, value: &str) -> bool {
        self.is_declared(name) || (names_a_credential(name) && !is_harmless(name, value))
    }
}

/// Calls `edit` on every string in a JSON value, but not on keys.
pub fn for_each_string(value: &mut Value, edit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => {
            for item in items {
                for_each_string(item, edit);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                for_each_string(field, edit);
            }
        }
        _ => {}
    }
}

/// Decodes the password of HTTP Basic. Some services take an API key as the user, with no password.
fn basic_secret(encoded: &str) -> Option<String> {
    let pair = String::from_utf8(from_base64(encoded)?).ok()?;
    let (user, password) = pair.split_once(':')?;
    let secret = if password.is_empty() { user } else { password };
    Some(secret.to_owned())
}

fn is_authorization(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with("authorization")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secrets_in_header(name: &str, value: &str) -> Vec<String> {
        let mut finder = SecretFinder::with_declared_names(vec!["X-Badge-Name".to_owned()]);
        finder.search_header(name, value);
        finder.into_secrets()
    }

    #[test]
    fn a_header_that_describes_the_caller_holds_no_secret() {
        for (name, value) in [
            ("X-Auth-Request-Email", "alice@example.com"),
            ("X-Auth-Request-Preferred-Username", "alice.anderson"),
            ("X-Auth-Request-Groups", "engineering"),
            ("X-Goog-Authenticated-User-Id", "accounts.google.com:1234"),
            ("X-WebAuth-User", "alice.anderson"),
            ("X-Authenticated-As", "alice@example.com"),
            (":authority", "agent.example.com"),
            ("Cookie", "tz=Europe/Oslo; who=alice@example.com"),
            (
                "Cookie",
                "cookie_consent=accepted; view=artifact; chat_id=7f3a-19c2",
            ),
        ] {
            assert_eq!(secrets_in_header(name, value), [""; 0], "{name}");
        }
    }

    #[test]
    fn a_credential_is_found_under_any_name_that_suggests_one() {
        for (name, value, secret) in [
            ("X-Acme-Key", "opensesame", "opensesame"),
            ("X-Auth-Request-Access-Token", "token-12345", "token-12345"),
            ("X-Auth-Session-Id", "session-12345", "session-12345"),
            (
                "X-Auth-User",
                "eyJhbGc.eyJzdWI.c2ln",
                "eyJhbGc.eyJzdWI.c2ln",
            ),
            ("X-Password", "p@ssword.long", "p@ssword.long"),
            ("x-badge-name", "badge-12345", "badge-12345"),
            ("Authorization", "Basic bWU6b3BlbnNlc2FtZQ==", "opensesame"),
            ("Cookie", "theme=dark; user=session-12345", "session-12345"),
        ] {
            assert_eq!(
                secrets_in_header(name, value).last().unwrap(),
                secret,
                "{name}"
            );
        }
    }

    #[test]
    fn a_password_in_a_header_may_have_spaces() {
        let phrase = "correct horse staple";
        assert_eq!(secrets_in_header("X-Password", phrase)[0], phrase);
        assert_eq!(
            secrets_in_header("X-Key", "Bearer one-12345"),
            ["one-12345"]
        );
    }

    #[test]
    fn a_parameter_that_chooses_results_holds_no_secret() {
        let mut finder = SecretFinder::default();
        finder.search_query("pageToken=a&page_token=b&next_token=c&keyword=d&sort_key=e");
        finder.search_query("authorName=f&homepage_api_key=g&accessToken=h");
        assert_eq!(finder.into_secrets(), ["g", "h"]);
    }

    #[test]
    fn a_body_keeps_its_bytes_unless_a_secret_is_too_short_to_learn() {
        let mut finder = SecretFinder::default();
        let long = r#"{"password": "Hunter2024*"}"#;
        assert_eq!(finder.search_body_text(long), long);
        let short = finder.search_body_text(r#"{"api_key": "none", "tool_choice": "none"}"#);
        assert_eq!(short, r#"{"api_key":"****","tool_choice":"none"}"#);
        assert_eq!(finder.into_secrets(), ["Hunter2024*", "none"]);
    }

    #[test]
    fn a_field_holds_a_secret_only_if_its_name_and_its_value_say_so() {
        let mut body = json!({"metadata": {
            "openaiApiKey": "one-12345", "access_token": "two-12345", "db": {"password": "three-12345"},
            "Authorization": "Bearer four-12345",
            "pageToken": "page-12345", "key": "order-12345", "token": "ethereum",
            "private_key": "/keys/12345.pem", "token_type": "type-12345", "max_tokens": 12345,
        }});
        let mut finder = SecretFinder::default();
        finder.search_and_mask_body(&mut body);
        assert_eq!(
            finder.into_secrets(),
            ["one-12345", "two-12345", "three-12345", "four-12345"]
        );
    }

    #[test]
    fn the_credential_fields_of_a_body_are_found_and_masked() {
        let schema =
            json!({"properties": {"api_key": {"type": "string"}, "headers": {"type": "object"}}});
        let mut body = json!({
            "api_key": "one",
            "tools": [{"headers": {"Accept": "a/b", "Authorization": "Bearer two"}, "parameters": schema}],
            "hook": {"url": "https://a.invalid", "token": "three"},
        });
        let mut finder = SecretFinder::default();
        finder.search_and_mask_body(&mut body);
        assert_eq!(finder.into_secrets(), ["two", "one", "three"]);
        let expected = json!({
            "api_key": "***",
            "tools": [{"headers": {"Accept": "***", "Authorization": "**********"}, "parameters": schema}],
            "hook": {"url": "https://a.invalid", "token": "*****"},
        });
        assert_eq!(body, expected);
    }
}
