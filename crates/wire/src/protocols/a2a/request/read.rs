//! Tells what a request asks for.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::field_names::use_json_names;
use super::{NAMES, Names, OLD_CARD_ROUTE, Operation, Waiting};
use crate::a2a::types::{Ids, Message};
use crate::a2a::{A2aVariant, Binding, JsonEncoding, Version};

/// What an A2A request asks for.
#[derive(Clone, Debug)]
pub struct ParsedRequest {
    pub operation: Operation,
    /// The version and binding. 0.2 reads as 0.3, since their requests look alike.
    pub protocol: A2aVariant,
    pub rpc_id: Option<Value>,
    /// The message, if the request holds one with parts.
    pub message: Option<Message>,
    /// The ids in the message, or the task that the operation is about.
    pub ids: Ids,
    /// The parameters, under their JSON names. On HTTP+JSON they are the body, with the query's
    /// values added as strings.
    pub params: Value,
    /// The second id of a push notification route.
    pub config_id: Option<String>,
}

impl ParsedRequest {
    /// Reads a request. `None` if it is no A2A call.
    pub fn read(verb: &str, url: &str, body: &Value) -> Option<Self> {
        if let Some(operation) = Operation::of_grpc_path(url) {
            return Some(Self::new(operation, A2aVariant::GRPC, body.clone()));
        }
        let Some(method) = body["method"].as_str() else {
            return Self::read_rest(verb, url, body);
        };
        let names = NAMES
            .iter()
            .find(|names| method == names.old || method == names.new)?;
        let version = if method == names.new {
            Version::V10
        } else {
            Version::V03
        };
        let protocol = A2aVariant {
            version,
            binding: Binding::JsonRpc,
        };
        Some(Self {
            rpc_id: body.get("id").cloned(),
            ..Self::new(names.operation, protocol, body["params"].clone())
        })
    }

    fn read_rest(verb: &str, url: &str, body: &Value) -> Option<Self> {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        // Ids may end like a route, so the plain `tasks/{}` has the last turn.
        let (get, others): (Vec<_>, Vec<_>) = NAMES
            .iter()
            .partition(|names| names.operation == Operation::Get);
        let (names, (prefix, ids)) = others
            .into_iter()
            .chain(get)
            .find_map(|names| Some((names, names.matches(verb, path)?)))?;
        // A 1.0 endpoint may itself end in `/v1`, so the body has the last word.
        let is_old = prefix.ends_with("/v1") && body["message"]["parts"].is_null();
        let protocol = A2aVariant {
            version: if is_old { Version::V03 } else { Version::V10 },
            binding: Binding::Rest,
        };
        let mut params: Map<_, _> = body.as_object().cloned().unwrap_or_default();
        // Before 1.0, the proto's name for a send's `message` was `request`.
        if is_old && let Some(message) = params.swap_remove("request") {
            params.entry("message").or_insert(message);
        }
        params.extend(
            url::form_urlencoded::parse(query.as_bytes())
                .map(|(name, value)| (name.into(), json!(value))),
        );
        let mut call = Self::new(names.operation, protocol, params.into());
        let mut ids = ids.into_iter();
        call.ids.task = ids.next().or(call.ids.task);
        call.config_id = ids.next();
        Some(call)
    }

    fn new(operation: Operation, protocol: A2aVariant, mut params: Value) -> Self {
        use_json_names(&mut params);
        let text = |json: &Value, key: &str| {
            json[key]
                .as_str()
                .filter(|id| !id.is_empty())
                .map(str::to_owned)
        };
        let (ids, config_id) = match (operation, text(&params, "taskId")) {
            (Operation::Send | Operation::Stream, _) => {
                let message = &params["message"];
                // Proto-JSON readers take both spellings.
                let id = |camel, snake| text(message, camel).or_else(|| text(message, snake));
                (
                    Ids {
                        task: id("taskId", "task_id"),
                        context: id("contextId", "context_id"),
                    },
                    None,
                )
            }
            // In 1.0's push operations, `id` is the configuration's.
            (_, task @ Some(_)) => (
                Ids {
                    task,
                    context: None,
                },
                text(&params, "id"),
            ),
            _ => (
                Ids {
                    task: text(&params, "id"),
                    context: None,
                },
                text(&params, "pushNotificationConfigId"),
            ),
        };
        let message = crate::a2a::read::message(&params["message"], protocol)
            .filter(|message| !message.parts.is_empty());
        Self {
            operation,
            protocol,
            rpc_id: None,
            message,
            ids,
            params,
            config_id,
        }
    }

    /// Whether it is a JSON-RPC request with no `id`, which gets no response (JSON-RPC 2.0 §4.1).
    pub fn is_notification(&self) -> bool {
        self.protocol.binding == Binding::JsonRpc && self.rpc_id.is_none()
    }

    pub fn prompt(&self) -> Option<String> {
        self.message.as_ref().map(Message::text)
    }

    /// Whether the agent may answer this send while its task is still at work.
    ///
    /// 1.0 waits by default. Before it, `blocking` has no default: where it is absent the Python
    /// SDK waits, and the JavaScript one may not.
    pub fn may_return_at_once(&self) -> bool {
        let blocking = self.params["configuration"]["blocking"].as_bool();
        let waits_by_default = self.protocol.version == Version::V10;
        self.operation == Operation::Send
            && (self.waiting() == Waiting::ReturnAtOnce || !blocking.unwrap_or(waits_by_default))
    }

    pub fn waiting(&self) -> Waiting {
        let configuration = &self.params["configuration"];
        match self.operation {
            Operation::Stream => Waiting::Stream,
            _ if configuration["returnImmediately"] == true => Waiting::ReturnAtOnce,
            _ if configuration["blocking"] == false
                && self.protocol.encoding() != JsonEncoding::Proto10 =>
            {
                Waiting::ReturnAtOnce
            }
            // Proto-JSON leaves out a `false`. A request with no configuration at all still waits.
            _ if self.protocol.encoding() == JsonEncoding::Proto03
                && configuration.is_object()
                && configuration["blocking"] != true =>
            {
                Waiting::ReturnAtOnce
            }
            _ => Waiting::Block,
        }
    }
}

impl Names {
    /// Matches a request against this route, and gives the path before the route and the ids in it.
    fn matches<'a>(&self, verb: &str, path: &'a str) -> Option<(&'a str, Vec<String>)> {
        // The specification gives subscribe both verbs.
        if verb != self.verb && !(self.operation == Operation::Subscribe && verb == "GET") {
            return None;
        }
        let is_old_card = self.operation == Operation::ExtendedCard && path.ends_with("/v1/card");
        let mut prefix = path;
        let mut ids = Vec::new();
        for pattern in if is_old_card {
            OLD_CARD_ROUTE
        } else {
            self.route
        }
        .rsplit('/')
        {
            let segment;
            (prefix, segment) = prefix.rsplit_once('/')?;
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
            match pattern.strip_prefix("{}") {
                Some("") if segment.contains(':') => return None,
                Some(action) => ids.insert(0, decoded(segment.strip_suffix(action)?).into_owned()),
                None if decoded(segment) == pattern => {}
                None => return None,
            }
        }
        Some((prefix, ids))
    }
}
