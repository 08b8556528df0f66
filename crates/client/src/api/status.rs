//! Checks whether an agent is up, and reads what its server reports about itself.

use std::time::Duration;

use a2alab_wire::a2a::request::A2aRequest;
use a2alab_wire::protocols::control;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::agent::Agent;
use super::call::{CallResponse, is_unknown_task, server_route};
use super::error::{Error, ErrorKind};
use crate::recorder::Request;

/// The timeout of each request to a route that the server need not have.
const OPTIONAL_TIMEOUT: Duration = Duration::from_secs(5);
/// The route of dsh-a2a's control API, which lists the agent's peers.
const CONTROL_API: &str = "a2a/api";

/// How an agent is doing. What its server does not report is null.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Status {
    /// Its endpoint answers, and its health route, if it has one, reports no trouble.
    pub up: bool,
    /// Why it is not up.
    pub problem: Option<String>,
    /// The name in its card.
    pub name: Option<String>,
    /// An A2A version such as `1.0`, or a dialect's name.
    pub protocol: Option<&'static str>,
    /// How long the endpoint took to answer.
    pub latency_ms: Option<f64>,
    /// It wants a credential, and none was given.
    pub needs_credentials: bool,
    /// The word that its health route gives, such as `ok`.
    pub health: Option<String>,
    /// The models that it uses.
    pub models: Option<Vec<Model>>,
    /// The agents that it calls.
    pub peers: Option<Vec<Peer>>,
}

/// A model that an agent uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Model {
    /// What the model is used for: `chat`, `embeddings` or `tools`.
    pub role: Option<String>,
    /// The model's name.
    pub name: String,
}

/// An agent that another one calls.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Peer {
    /// The caller's name for it.
    pub name: String,
    /// The state of the connection to it, such as `connected`.
    pub state: Option<String>,
    /// How many of its skills have become tools.
    pub tools: Option<u64>,
    /// Why it could not be reached.
    pub error: Option<String>,
}

impl Status {
    /// Returns the status of an agent that could not be reached.
    #[doc(hidden)]
    pub fn down(problem: String) -> Self {
        Self {
            problem: Some(problem),
            ..Self::default()
        }
    }
}

/// The response from a route that the server need not have. It is empty if there was none.
#[derive(Default)]
struct OptionalResponse {
    http_status: Option<u16>,
    json: Value,
}

impl Agent {
    /// Checks whether the agent is up. It sends no message, so it costs no model call.
    pub async fn status(&self) -> Result<Status, Error> {
        let mut status = Status {
            name: self.card().and_then(|card| card.name().map(str::to_owned)),
            protocol: Some(self.protocol()),
            ..Status::default()
        };
        match self.call(self.ping_request()).await {
            Ok(response) => {
                let total = response.run.metrics.total;
                status.latency_ms = total.map(|total| total.0.as_micros() as f64 / 1e3);
                status.problem = self.ping_problem(&response);
            }
            Err(error)
                if error.kind() == ErrorKind::CredentialsRefused
                    && !self.client.has_credentials() =>
            {
                status.needs_credentials = true;
            }
            Err(error) => return Err(error),
        }

        let (health, models, control_api) = tokio::join!(
            self.get_optional(control::HEALTH),
            self.get_optional(control::MODELS),
            self.get_optional(CONTROL_API)
        );
        status.health = health.json["status"].as_str().map(str::to_owned);
        let must_say_ok = self.wire_protocol().abilities().has_control_routes;
        if matches!(health.http_status, Some(500 | 503))
            || (must_say_ok && health.json["status"] != "ok")
        {
            let said = status.health.as_deref().unwrap_or("that it is not well");
            status.problem = Some(match health.json["reason"].as_str() {
                Some(reason) => format!("its health route says {said}: {reason}"),
                None => format!("its health route says {said}"),
            });
        }
        status.models = read_models(&models.json);
        let peers = health.json["peers"]
            .as_array()
            .or(control_api.json["outbounds"].as_array());
        status.peers = peers.map(|peers| peers.iter().map(Peer::read).collect());
        status.up = status.problem.is_none();
        Ok(status)
    }

    /// Returns a cheap request that any agent of this protocol responds to.
    fn ping_request(&self) -> Request {
        if self.wire_protocol().abilities().has_control_routes {
            server_route("GET", control::HEALTH)
        } else {
            Request::A2a(A2aRequest::Get("a2alab-status-check".to_owned()))
        }
    }

    /// Says why the response to the ping did not come from an agent, or returns `None` if it did.
    fn ping_problem(&self, response: &CallResponse) -> Option<String> {
        let is_gateway_error = matches!(response.run.http_status?, 502..=504);
        let is_from_agent =
            self.wire_protocol().abilities().has_control_routes || is_in_protocol(response);
        if is_from_agent && !is_gateway_error {
            return None;
        }
        let cause = match Error::from_refusal(&response.run) {
            Some(error) => error.to_string(),
            None => "its reply is no A2A".to_owned(),
        };
        Some(format!(
            "no agent answers at {}: {cause}",
            self.client.url()
        ))
    }

    async fn get_optional(&self, route: &str) -> OptionalResponse {
        let call = self.call(server_route("GET", route));
        match tokio::time::timeout(OPTIONAL_TIMEOUT, call).await {
            Ok(Ok(response)) if !response.is_unsupported() => OptionalResponse {
                http_status: response.run.http_status,
                json: response.json(),
            },
            _ => OptionalResponse::default(),
        }
    }
}

/// Returns whether a response is a reply or an error of the protocol. Either shows an agent.
fn is_in_protocol(response: &CallResponse) -> bool {
    if response.reader.has_reply() {
        return true;
    }
    let Some(error) = response.reader.error() else {
        return false;
    };
    let is_json_rpc_error = error.json["code"].as_i64().is_some_and(|code| code < 0);
    is_json_rpc_error || is_unknown_task(&response.run, Some(error)) || response.code().is_some()
}

/// Reads a list of models in OpenAI's format, or the models by role that the control routes give.
fn read_models(json: &Value) -> Option<Vec<Model>> {
    if let Some(listed) = json["data"].as_array() {
        let names = listed.iter().filter_map(|model| model["id"].as_str());
        let models = names.map(|name| Model {
            role: None,
            name: name.to_owned(),
        });
        return Some(models.collect());
    }
    if !control::lists_its_models(json) {
        return None;
    }
    let mut models = Vec::new();
    for (key, name) in json.as_object()? {
        if let Some(role) = key.strip_suffix("_model")
            && let Some(name) = name.as_str()
            && !matches!(name, "" | "none")
        {
            models.push(Model {
                role: Some(role.to_owned()),
                name: name.to_owned(),
            });
        }
    }
    Some(models)
}

impl Peer {
    fn read(json: &Value) -> Self {
        let text = |key: &str| json[key].as_str().map(str::to_owned);
        Self {
            name: text("name").unwrap_or_default(),
            state: text("state"),
            tools: json["toolCount"].as_u64(),
            error: text("lastError"),
        }
    }
}
