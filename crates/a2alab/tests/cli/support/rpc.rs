//! Calls a server over JSON-RPC with no client of ours in between.

use serde_json::{Value, json};

use super::wait::http_client;

/// Prepares a POST of `body`.
pub fn post_json(url: &str, body: &Value) -> reqwest::RequestBuilder {
    let client = http_client().build().unwrap();
    client.post(url).body(body.to_string())
}

pub fn envelope(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

/// Sends a request, and reads its response as JSON.
pub async fn json_of(request: reqwest::RequestBuilder) -> Value {
    let body = request.send().await.unwrap().text().await.unwrap();
    serde_json::from_str(&body).unwrap_or_else(|error| panic!("{error}: {body}"))
}

/// Makes a call, and returns its result or else its error.
pub async fn call(url: &str, method: &str, params: Value) -> Value {
    let reply = json_of(post_json(url, &envelope(method, params))).await;
    reply.get("result").unwrap_or(&reply["error"]).clone()
}

/// Returns the parameters that send `text` in A2A 1.0.
pub fn message(id: &str, text: &str) -> Value {
    json!({"message": {"messageId": id, "role": "ROLE_USER", "parts": [{"text": text}]}})
}
