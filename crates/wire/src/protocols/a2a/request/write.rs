//! Writes a request in any version and binding.

use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};
use url::Url;

use super::{OLD_CARD_ROUTE, Operation, Webhook};
use crate::a2a::types::{Ids, Message};
use crate::a2a::write::Writer;
use crate::a2a::{A2aVariant, Binding, JsonEncoding, Version};
use crate::state::State;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// Something to ask of an agent, in any version and binding.
#[derive(Clone, Debug)]
pub enum A2aRequest {
    Send(Outgoing),
    Get(String),
    Cancel(String),
    Subscribe(String),
    List(ListQuery),
    ExtendedCard,
}

/// A message to send.
#[derive(Clone, Debug, Default)]
pub struct Outgoing {
    pub message: Message,
    pub ids: Ids,
    pub waiting: Waiting,
    pub webhook: Option<Box<Webhook>>,
    /// The most messages of the task's history that the reply may hold.
    pub history_length: Option<u32>,
    /// The turn before, for a protocol in which the client sends the whole conversation.
    pub earlier_turn: Option<Arc<EarlierTurn>>,
    /// The model's name, for a protocol that needs one.
    pub model: Option<String>,
}

/// A request and its reply, from which the next request of the conversation is made.
#[derive(Debug)]
pub struct EarlierTurn {
    /// The request's body.
    pub request: Value,
    pub answer: String,
    /// What the protocol's reader kept of the reply.
    pub kept: Value,
}

impl EarlierTurn {
    /// Returns the list that the request had under `key`.
    pub fn sent_list(&self, key: &str) -> Vec<Value> {
        self.request[key].as_array().cloned().unwrap_or_default()
    }
}

/// How the sender wants the reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Waiting {
    #[default]
    Stream,
    Block,
    ReturnAtOnce,
}

/// Which tasks to list, and how much of each.
#[derive(Clone, Debug, Default)]
pub struct ListQuery {
    pub context_id: Option<String>,
    pub state: Option<State>,
    /// The earliest status timestamp, in RFC 3339 form.
    pub since: Option<String>,
    pub page_size: Option<u32>,
    pub page_token: Option<String>,
    pub history_length: Option<u32>,
    pub include_artifacts: bool,
}

/// An HTTP request, apart from where the agent is.
#[derive(Clone, Debug, Default)]
pub struct HttpRequest {
    pub method: &'static str,
    /// The path below the endpoint, percent-encoded.
    pub route: String,
    pub query: Vec<(String, String)>,
    pub body: String,
    pub streams: bool,
    /// A version to send in place of the right `A2A-Version`.
    pub claimed_version: Option<&'static str>,
}

impl HttpRequest {
    pub fn new(method: &'static str, route: impl Into<String>) -> Self {
        Self {
            method,
            route: route.into(),
            ..Self::default()
        }
    }

    pub fn post(route: impl Into<String>, body: &Value) -> Self {
        Self {
            body: body.to_string(),
            ..Self::new("POST", route)
        }
    }

    /// Encodes an id as one segment of a path. It is the agent's text, and must not reach into
    /// other routes.
    pub fn segment(id: &str) -> String {
        // A URL parser takes these for steps along the path, however they are encoded.
        let id = if matches!(id, "" | "." | "..") {
            "-"
        } else {
            id
        };
        utf8_percent_encode(id, RESERVED).to_string()
    }

    pub fn url(&self, endpoint: &Url) -> Url {
        let mut url = endpoint.clone();
        if !self.route.is_empty() {
            url.set_path(&format!(
                "{}/{}",
                endpoint.path().trim_end_matches('/'),
                self.route
            ));
        }
        for (name, value) in &self.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }
}

impl A2aRequest {
    pub fn operation(&self) -> Operation {
        match self {
            Self::Send(Outgoing {
                waiting: Waiting::Stream,
                ..
            }) => Operation::Stream,
            Self::Send(_) => Operation::Send,
            Self::Get(_) => Operation::Get,
            Self::Cancel(_) => Operation::Cancel,
            Self::Subscribe(_) => Operation::Subscribe,
            Self::List(_) => Operation::List,
            Self::ExtendedCard => Operation::ExtendedCard,
        }
    }

    pub fn write(&self, protocol: A2aVariant, tenant: Option<&str>, rpc_id: &str) -> HttpRequest {
        let params = match self {
            Self::Send(outgoing) => outgoing.params(protocol),
            Self::Get(id) | Self::Cancel(id) | Self::Subscribe(id) => json!({"id": id}),
            Self::List(query) => query.params(protocol.encoding()),
            Self::ExtendedCard => json!({}),
        };
        self.operation().write(params, protocol, tenant, rpc_id)
    }
}

impl Operation {
    pub fn write(
        self,
        mut params: Value,
        protocol: A2aVariant,
        tenant: Option<&str>,
        rpc_id: &str,
    ) -> HttpRequest {
        let names = self.names();
        let is_old = protocol.version < Version::V10;
        let tenant = if is_old { None } else { tenant };
        if protocol.binding == Binding::Rest {
            return HttpRequest {
                streams: self.streams(),
                ..self.write_rest(params, is_old, tenant)
            };
        }
        if let Some(tenant) = tenant {
            params["tenant"] = json!(tenant);
        }
        if protocol.binding == Binding::Grpc {
            let route = format!("{}/{}", crate::a2a::grpc::SERVICE, names.new);
            return HttpRequest {
                streams: self.streams(),
                ..HttpRequest::post(route, &params)
            };
        }
        let method = if is_old { names.old } else { names.new };
        let body = json!({"jsonrpc": "2.0", "id": rpc_id, "method": method, "params": params});
        HttpRequest {
            streams: self.streams(),
            ..HttpRequest::post("", &body)
        }
    }

    fn write_rest(self, mut params: Value, is_old: bool, tenant: Option<&str>) -> HttpRequest {
        // 0.3's text says POST for subscribe, but its SDKs agree only on GET.
        let (verb, route) = match (self, is_old) {
            (Self::Subscribe, true) => ("GET", self.names().route),
            (Self::ExtendedCard, true) => ("GET", OLD_CARD_ROUTE),
            _ => (self.names().verb, self.names().route),
        };
        let prefix = if is_old {
            Some("v1".to_owned())
        } else {
            tenant.map(HttpRequest::segment)
        };
        let mut route = route.to_owned();
        for name in ["taskId", "id"] {
            if route.contains("{}")
                && let Some(id) = params
                    .as_object_mut()
                    .and_then(|all| all.shift_remove(name))
            {
                let segment = HttpRequest::segment(id.as_str().unwrap_or_default());
                route = route.replacen("{}", &segment, 1);
            }
        }
        let route = prefix.map_or(route.clone(), |prefix| format!("{prefix}/{route}"));
        if verb == "POST" {
            return HttpRequest::post(route, &params);
        }
        let text = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        let query = params
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.clone(), text(value)));
        HttpRequest {
            query: query.collect(),
            ..HttpRequest::new(verb, route)
        }
    }
}

impl Outgoing {
    fn params(&self, protocol: A2aVariant) -> Value {
        let encoding = protocol.encoding();
        let mut configuration = Map::new();
        match (self.waiting, protocol.version) {
            (Waiting::Stream, _) | (Waiting::Block, Version::V10) => {}
            (Waiting::ReturnAtOnce, Version::V10) => {
                configuration.insert("returnImmediately".into(), json!(true));
            }
            // `blocking` has no stated default.
            (waiting, _) => {
                configuration.insert("blocking".into(), json!(waiting == Waiting::Block));
            }
        }
        if let Some(webhook) = &self.webhook {
            configuration.insert(encoding.webhook_key().into(), webhook.to_json(encoding));
        }
        if let Some(length) = self.history_length {
            configuration.insert("historyLength".into(), json!(length));
        }
        let mut params =
            json!({"message": Writer { encoding, ids: &self.ids }.message(&self.message)});
        if !configuration.is_empty() {
            // Early 0.2 requires them in any configuration.
            if protocol.version == Version::V02 {
                configuration.insert("acceptedOutputModes".into(), json!([]));
            }
            params["configuration"] = configuration.into();
        }
        params
    }
}

impl ListQuery {
    fn params(&self, encoding: JsonEncoding) -> Value {
        let fields = [
            ("contextId", json!(self.context_id)),
            (
                "status",
                json!(self.state.map(|state| state.spelled(encoding))),
            ),
            ("statusTimestampAfter", json!(self.since)),
            ("pageSize", json!(self.page_size)),
            ("pageToken", json!(self.page_token)),
            ("historyLength", json!(self.history_length)),
            (
                "includeArtifacts",
                json!(self.include_artifacts.then_some(true)),
            ),
        ];
        fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .collect()
    }
}
