//! Whether an agent is up, and what its server tells of itself.

use std::time::Duration;

use a2alab_wire::a2a::request::{A2aRequest, HttpRequest};
use a2alab_wire::protocols::control;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::call::Answered;
use super::{Agent, Error, ErrorKind};
use crate::Request;

/// Bounds each request to a route that the server need not have.
const OPTIONAL_TIMEOUT: Duration = Duration::from_secs(5);

/// How an agent is doing. What its server does not tell is null.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Status {
    /// Its endpoint answers, and its health route, if it has one, reports no trouble.
    pub up: bool,
    /// Why it is not up.
    pub problem: Option<String>,
    /// From its card.
    pub name: Option<String>,
    /// `1.0`, `0.3`, `0.2`, `nova` or `shaker`.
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
    /// What for: `chat`, `embeddings` or `tools`.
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
    /// Such as `connected`.
    pub state: Option<String>,
    /// How many of its skills have become tools.
    pub tools: Option<u64>,
    /// Why it could not be reached.
    pub error: Option<String>,
}

impl Status {
    /// The status of an agent that could not be asked.
    #[doc(hidden)]
    pub fn down(problem: String) -> Self {
        Self {
            problem: Some(problem),
            ..Self::default()
        }
    }
}

impl Agent {
    /// Sends no message, so it costs nothing.
    pub async fn status(&self) -> Result<Status, Error> {
        let mut status = Status {
            name: self.card().and_then(|card| card.name().map(str::to_owned)),
            protocol: Some(self.protocol()),
            ..Status::default()
        };
        let has_control_routes = self.speech().abilities().has_control_routes;
        let knock = if has_control_routes {
            Request::ServerRoute(HttpRequest::new("GET", control::HEALTH))
        } else {
            Request::A2a(A2aRequest::Get("a2alab-status-check".to_owned()))
        };
        match self.call(knock).await {
            Ok(answered) => {
                status.latency_ms = answered
                    .run
                    .metrics
                    .total
                    .map(|total| total.0.as_micros() as f64 / 1e3);
                status.problem = self.trouble(&answered);
            }
            Err(error)
                if error.kind() == ErrorKind::CredentialsRefused
                    && !self.client.has_credentials() =>
            {
                status.needs_credentials = true;
            }
            Err(error) => return Err(error),
        }
        let ((health_status, health), (_, models), (_, control)) = tokio::join!(
            self.optional(control::HEALTH),
            self.optional(control::MODELS),
            self.optional("a2a/api")
        );
        status.health = health["status"].as_str().map(str::to_owned);
        if matches!(health_status, Some(500 | 503))
            || (has_control_routes && health["status"] != "ok")
        {
            status.problem = Some(format!(
                "its health route says {}",
                status.health.as_deref().unwrap_or("that it is not well")
            ));
        }
        status.models = read_models(&models);
        // The second is dsh-a2a's control API.
        status.peers = health["peers"]
            .as_array()
            .or(control["outbounds"].as_array())
            .map(|all| all.iter().map(Peer::read).collect());
        status.up = status.problem.is_none();
        Ok(status)
    }

    /// A reply in the protocol shows that the agent is there, even if it is an error.
    fn trouble(&self, answered: &Answered) -> Option<String> {
        let error = answered.reader.error();
        let is_in_protocol = match answered.run.http_status? {
            502..=504 => false,
            _ if self.speech().abilities().has_control_routes || answered.reader.has_reply() => {
                true
            }
            _ => error.is_some_and(|error| {
                error.json["code"].as_i64().is_some_and(|code| code < 0)
                    || super::call::is_unknown_task(&answered.run, Some(error))
                    || answered.code().is_some()
            }),
        };
        let cause = Error::of_refused(&answered.run)
            .map_or("its reply is no A2A".to_owned(), |it| it.to_string());
        (!is_in_protocol).then(|| format!("no agent answers at {}: {cause}", self.client.url()))
    }

    async fn optional(&self, route: &str) -> (Option<u16>, Value) {
        let call = self.call(Request::ServerRoute(HttpRequest::new("GET", route)));
        match tokio::time::timeout(OPTIONAL_TIMEOUT, call).await {
            Ok(Ok(answered)) if !answered.lacks_the_operation() => {
                (answered.run.http_status, answered.json())
            }
            _ => (None, Value::Null),
        }
    }
}

/// Reads models by role, as the control routes give them, or OpenAI's list.
fn read_models(json: &Value) -> Option<Vec<Model>> {
    if let Some(listed) = json["data"].as_array() {
        let names = listed.iter().filter_map(|model| model["id"].as_str());
        return Some(
            names
                .map(|name| Model {
                    role: None,
                    name: name.to_owned(),
                })
                .collect(),
        );
    }
    let by_role = json
        .as_object()
        .filter(|_| control::lists_its_models(json))?
        .iter()
        .filter_map(|(key, name)| {
            let name = name
                .as_str()
                .filter(|name| !matches!(*name, "" | "none"))?
                .to_owned();
            Some(Model {
                role: Some(key.strip_suffix("_model")?.to_owned()),
                name,
            })
        });
    Some(by_role.collect())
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
