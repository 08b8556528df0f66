//! Reads a request far enough to tell what it asks for, in any protocol.

use a2alab_capture::Request;
use a2alab_check::quoted;
use a2alab_wire::a2a::card::WELL_KNOWN_NAMES;
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use a2alab_wire::protocols::{self, Asked, Expectation, Protocol, Role, SentRequest, Speaker};
use serde_json::Value;

/// What a call asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Model,
    /// A tool's result.
    Tool,
    /// Another agent's answer to a message.
    Peer,
    /// Anything else, such as a handshake, a card, a poll or embeddings.
    Other,
}

/// A request, with what it asks.
pub struct ReadRequest<'a> {
    pub request: &'a Request,
    pub protocol: Protocol,
    pub path: &'a str,
    pub query: &'a str,
    /// Null if the body is not JSON.
    pub body: Value,
    /// What a model or a tool server is asked.
    pub asked: Option<Asked>,
    /// What an A2A agent is asked.
    pub call: Option<ParsedRequest>,
}

impl<'a> ReadRequest<'a> {
    /// Goes only by the request itself, so that a live one and its recording are read alike.
    pub fn new(request: &'a Request) -> Self {
        let (address, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
        let path = match address.split_once("://") {
            Some((_, rest)) => rest.find('/').map_or("/", |start| &rest[start..]),
            None => address,
        };
        let body = serde_json::from_str(&request.body).unwrap_or_default();
        let other = SentRequest::with(request, &body, protocols::of_request);
        let call = match other {
            Some(_) => None,
            None => ParsedRequest::read(&request.method, path, &body),
        };
        Self {
            request,
            protocol: match &call {
                Some(call) => Protocol::A2a(call.protocol),
                None => Protocol::Other(other.unwrap_or(protocols::http::ID)),
            },
            path,
            query,
            asked: other.and_then(|protocol| protocol.read_request(path, &body)),
            body,
            call,
        }
    }

    pub fn role(&self) -> Role {
        let other = self.protocol.other();
        other.map_or(Role::Agent, |protocol| protocol.role())
    }

    pub fn kind(&self) -> CallKind {
        let runs_a_tool = |asked: &Asked| asked.tool_call.is_some();
        match (self.role(), self.operation()) {
            (Role::Model, _) => CallKind::Model,
            (Role::Tool, _) if self.asked.as_ref().is_some_and(runs_a_tool) => CallKind::Tool,
            (_, Some(Operation::Send | Operation::Stream)) => CallKind::Peer,
            _ => CallKind::Other,
        }
    }

    pub fn operation(&self) -> Option<Operation> {
        self.call.as_ref().map(|call| call.operation)
    }

    pub fn expectation(&self) -> Expectation {
        match self.protocol.other() {
            Some(protocol) => {
                SentRequest::with(self.request, &self.body, |sent| protocol.expectation(sent))
            }
            None => Expectation::Reply,
        }
    }

    /// Returns whether it only keeps a session going, so that it comes or not as timing has it.
    pub fn is_optional(&self) -> bool {
        self.role() == Role::Tool
            && (self.expectation() != Expectation::Reply || self.rpc_method() == Some("ping"))
    }

    pub fn asks_for_a_card(&self) -> bool {
        let file = self.path.rsplit('/').next().unwrap_or_default();
        self.request.method == "GET" && WELL_KNOWN_NAMES.contains(&file)
    }

    pub fn rpc_method(&self) -> Option<&str> {
        self.body.get("jsonrpc").and(self.body["method"].as_str())
    }

    /// Returns the id that a JSON-RPC response has to repeat.
    pub fn rpc_id(&self) -> Option<&Value> {
        self.rpc_method().and(self.body.get("id"))
    }

    /// Returns the method and the path. For a model, whatever base URL it is under is left out.
    pub fn route(&self) -> String {
        let path = match self.protocol.other() {
            Some(protocol) if self.role() == Role::Model => {
                let mut markers = ["/deployments/", "/models/"].into_iter();
                let named = markers.find_map(|marker| self.path.rfind(marker));
                named.map_or(protocol.id(), |start| &self.path[start..])
            }
            _ => self.path.trim_end_matches('/'),
        };
        format!("{} {path}", self.request.method)
    }

    /// Returns a short name for what is asked, such as a tool's or a method's.
    pub fn subject(&self) -> &str {
        let tool = self
            .asked
            .as_ref()
            .and_then(|asked| asked.tool_call.as_ref());
        let named = tool.map(|tool| tool.name.as_str());
        let named = named.or(self.operation().map(Operation::name));
        match (named.or(self.rpc_method()), self.protocol.other()) {
            (Some(name), _) => name,
            (None, Some(protocol)) if self.role() == Role::Model => protocol.id(),
            _ => self.path.rsplit('/').next().unwrap_or_default(),
        }
    }

    /// Describes the request in a few words, with credentials masked.
    pub fn described(&self) -> String {
        let asked = self.asked.as_ref();
        let last = asked.and_then(|asked| asked.messages.last());
        if let Some(tool) = asked.and_then(|asked| asked.tool_call.as_ref()) {
            let call = format!("{} {}", tool.name, tool.arguments);
            return format!("the tool call {}", a2alab_check::shortened(&call, 80));
        }
        let prompt = self.call.as_ref().and_then(ParsedRequest::prompt);
        match (last, prompt) {
            (Some(last), _) if last.role == Speaker::Tool => {
                format!("the request with the tool result {}", quoted(&last.text))
            }
            (Some(last), _) => format!("the request that ends in {}", quoted(&last.text)),
            (None, Some(prompt)) => format!("the message {}", quoted(&prompt)),
            (None, None) => {
                let method = self.rpc_method().unwrap_or(&self.request.method);
                a2alab_check::shortened(&format!("{method} at {}", self.path), 120)
            }
        }
    }
}
