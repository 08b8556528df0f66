//! An agent with one tool and a common fault: it never looks at why its model stopped.

use std::sync::Arc;

use a2alab_http::Settings;
use a2alab_http::client::{HttpClient, OutgoingRequest, read_body};
use a2alab_http::credentials::ResolvedCredentials;
use a2alab_runner::{Problem, parse_address};
use axum::extract::State;
use axum::http::header::{CONTENT_TYPE, HOST};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use url::Url;

pub struct SubAgent {
    http: HttpClient,
    model: Url,
    tools: Url,
}

impl SubAgent {
    pub fn new(model_url: &str, tools_url: &str) -> Result<Self, Problem> {
        let tools = parse_address(tools_url)?;
        let settings = Arc::new(Settings::new(tools.clone()));
        Ok(Self {
            http: HttpClient::new(settings, ResolvedCredentials::default()),
            model: parse_address(&format!("{model_url}/chat/completions"))?.0,
            tools: tools.0,
        })
    }

    pub fn into_router(self) -> Router {
        Router::new()
            .route("/.well-known/agent-card.json", get(card))
            .route("/", post(send_message))
            .with_state(Arc::new(self))
    }

    /// Asks the model, runs the tool that it wants, and asks again.
    async fn answer(&self, question: &Value) -> Option<Value> {
        let mut messages = vec![json!({"role": "user", "content": question})];
        let wish = self.ask_model(&messages).await?;
        let call = &wish["tool_calls"][0];
        let arguments: Value =
            serde_json::from_str(call["function"]["arguments"].as_str()?).ok()?;
        let params = json!({"name": call["function"]["name"], "arguments": arguments});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let response = self.post(&self.tools, &request).await?;
        let result = &response["result"]["content"][0]["text"];
        messages.push(wish.clone());
        messages.push(json!({"role": "tool", "tool_call_id": call["id"], "content": result}));
        Some(self.ask_model(&messages).await?["content"].take())
    }

    async fn ask_model(&self, messages: &[Value]) -> Option<Value> {
        let tool = json!({"type": "function", "function": {"name": "timetable"}});
        let request = json!({"model": "small", "messages": messages, "tools": [tool]});
        let reply = self.post(&self.model, &request).await?;
        reply.pointer("/choices/0/message").cloned()
    }

    async fn post(&self, url: &Url, body: &Value) -> Option<Value> {
        let json = HeaderValue::from_static("application/json");
        let mut request = OutgoingRequest {
            method: Method::POST,
            headers: HeaderMap::from_iter([(CONTENT_TYPE, json)]),
            body: body.to_string(),
            ..OutgoingRequest::get(url.clone())
        };
        let response = self.http.send(&mut request).await.ok()?;
        let body = read_body(response, a2alab_wire::MIB, &self.http.mask).await;
        serde_json::from_slice(&body.ok()??).ok()
    }
}

async fn card(headers: HeaderMap) -> Json<Value> {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    let url = format!("http://{}/", host.unwrap_or_default());
    let description = "Knows the timetable.";
    Json(json!({
        "name": "Ferry agent",
        "description": description,
        "version": "1.0.0",
        "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": false},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "chat", "name": "Chat", "description": description, "tags": ["ferry"]}],
    }))
}

async fn send_message(
    State(agent): State<Arc<SubAgent>>,
    Json(call): Json<Value>,
) -> Result<Json<Value>, StatusCode> {
    let question = &call["params"]["message"]["parts"][0]["text"];
    let answer = agent.answer(question).await;
    let task = json!({
        "id": "ferry-task",
        "contextId": "ferry-context",
        "status": {"state": "TASK_STATE_COMPLETED"},
        "artifacts": [{"artifactId": "answer", "parts": [{"text": answer.ok_or(StatusCode::BAD_GATEWAY)?}]}],
    });
    Ok(Json(
        json!({"jsonrpc": "2.0", "id": call["id"], "result": {"task": task}}),
    ))
}
