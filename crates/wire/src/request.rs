//! Writes a request in any version and binding, and tells what a recorded one asked for.

use serde_json::{Map, Value, json};

use crate::protocol::{Binding, Protocol, Shape, Version};
use crate::write::{Ids, Message, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Send,
    Stream,
    Subscribe,
    /// Get or cancel, which both answer with a Task.
    Task,
}

impl Operation {
    pub fn streams(self) -> bool {
        matches!(self, Self::Stream | Self::Subscribe)
    }
}

/// The JSON-RPC method before 1.0, and in 1.0.
const METHODS: [(Operation, &str, &str); 5] = [
    (Operation::Send, "message/send", "SendMessage"),
    (Operation::Stream, "message/stream", "SendStreamingMessage"),
    (Operation::Subscribe, "tasks/resubscribe", "SubscribeToTask"),
    (Operation::Task, "tasks/get", "GetTask"),
    (Operation::Task, "tasks/cancel", "CancelTask"),
];

const ROUTES: [(Operation, &str); 4] = [
    (Operation::Send, "/message:send"),
    (Operation::Stream, "/message:stream"),
    (Operation::Subscribe, ":subscribe"),
    (Operation::Task, ":cancel"),
];

/// A message to send.
#[derive(Clone, Debug)]
pub struct Outgoing {
    pub message: Message,
    pub ids: Ids,
    pub metadata: Map<String, Value>,
    pub stream: bool,
}

impl Outgoing {
    /// The path segments to add to the endpoint's URL.
    pub fn route<'a>(&self, protocol: Protocol, tenant: Option<&'a str>) -> Vec<&'a str> {
        let last = if self.stream { "message:stream" } else { "message:send" };
        match (protocol.binding, protocol.version) {
            (Binding::JsonRpc, _) => Vec::new(),
            (Binding::Rest, Version::V10) => tenant.into_iter().chain([last]).collect(),
            (Binding::Rest, _) => vec!["v1", last],
        }
    }

    pub fn body(&self, protocol: Protocol, tenant: Option<&str>, rpc_id: &str) -> Value {
        let mut params =
            json!({"message": Writer { shape: protocol.shape(), ids: &self.ids }.message(&self.message)});
        if !self.metadata.is_empty() {
            params["message"]["metadata"] = Value::Object(self.metadata.clone());
        }
        // `blocking` has no stated default, and early 0.2 requires the output modes beside it.
        match (self.stream, protocol.version) {
            (true, _) | (_, Version::V10) => {}
            (false, Version::V03) => params["configuration"] = json!({"blocking": true}),
            (false, Version::V02) => {
                params["configuration"] = json!({"blocking": true, "acceptedOutputModes": []})
            }
        }
        if protocol.binding == Binding::Rest {
            return params;
        }
        if let Some(tenant) = tenant {
            params["tenant"] = json!(tenant);
        }
        let (_, old, new) = METHODS[usize::from(self.stream)];
        let method = if protocol.shape() == Shape::Tagged { old } else { new };
        json!({"jsonrpc": "2.0", "id": rpc_id, "method": method, "params": params})
    }
}

/// What a request asked for.
#[derive(Clone, Debug)]
pub struct Call {
    pub operation: Operation,
    /// 0.2 reads as 0.3: their requests look alike.
    pub protocol: Protocol,
    pub rpc_id: Option<Value>,
    /// The text of the message, if the request held one.
    pub prompt: Option<String>,
    pub message_id: Option<String>,
    pub ids: Ids,
}

impl Call {
    /// `None` if this is no A2A call that answers with a task or a message.
    pub fn read(url: &str, body: &Value) -> Option<Self> {
        let (operation, protocol, params) = match body["method"].as_str() {
            Some(method) => {
                let (operation, _, new) =
                    METHODS.iter().find(|(_, old, new)| method == *old || method == *new)?;
                let version = if method == *new { Version::V10 } else { Version::V03 };
                (*operation, Protocol { version, binding: Binding::JsonRpc }, &body["params"])
            }
            None => {
                let path = url.split('?').next()?.replace("%3A", ":");
                let (operation, route) = ROUTES.iter().find(|(_, route)| path.ends_with(route))?;
                // A 1.0 endpoint may itself end in `/v1`, so the body has the last word.
                let is_old = (path.ends_with(&format!("/v1{route}")) || path.contains("/v1/tasks/"))
                    && body["message"]["parts"].is_null();
                let version = if is_old { Version::V03 } else { Version::V10 };
                (*operation, Protocol { version, binding: Binding::Rest }, body)
            }
        };
        let message = &params["message"];
        let parts = message["parts"].as_array().or(message["content"].as_array());
        let id = |key: &str| message[key].as_str().filter(|id| !id.is_empty()).map(str::to_owned);
        Some(Self {
            operation,
            protocol,
            rpc_id: body.get("id").filter(|_| protocol.binding == Binding::JsonRpc).cloned(),
            prompt: parts.map(|parts| parts.iter().filter_map(|part| part["text"].as_str()).collect()),
            message_id: id("messageId"),
            ids: Ids { task: id("taskId"), context: id("contextId") },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_request_reads_back_in_every_protocol() {
        for (protocol, stream) in Protocol::all().flat_map(|protocol| [(protocol, true), (protocol, false)]) {
            let outgoing = Outgoing {
                message: Message { id: "m".into(), from_user: true, text: "hello".into() },
                ids: Ids { task: None, context: Some("c".into()) },
                metadata: Map::new(),
                stream,
            };
            let url = format!("http://agent/{}", outgoing.route(protocol, None).join("/"));
            let call = Call::read(&url, &outgoing.body(protocol, None, "7")).unwrap();
            assert_eq!(call.protocol.shape(), protocol.shape());
            assert_eq!(call.protocol.binding, protocol.binding);
            assert_eq!(call.operation.streams(), stream);
            assert_eq!((call.prompt.as_deref(), call.ids.context.as_deref()), (Some("hello"), Some("c")));
        }
    }
}
