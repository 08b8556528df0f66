//! Makes one request that has one reply, and tells what error that reply amounts to.

use std::sync::Arc;

use a2alab_capture::Record;
use a2alab_check::report::Run;
use a2alab_check::{AgentError, Reader};
use a2alab_wire::MIB;
use a2alab_wire::a2a::A2aVariant;
use a2alab_wire::a2a::error_code::Code;
use a2alab_wire::a2a::grpc::Codec;
use a2alab_wire::a2a::request::{A2aRequest, HttpRequest};
use a2alab_wire::frames::DEFAULT_MAX_EVENT_SIZE;
use a2alab_wire::json::{Json, Parser, Type, parse_within_limit};
use a2alab_wire::protocols::Protocol;
use serde_json::Value;

use super::agent::Agent;
use super::error::{Error, ErrorKind};
use crate::exchange::Exchange;
use crate::recorder::{ExchangeUpdate, Request};

/// How many members of a page of tasks are read. A2A gives it four.
const MAX_PAGE_MEMBERS: usize = 32;

/// The whole response to one request, which may be an error from the agent.
pub(super) struct CallResponse {
    pub(super) run: Run,
    pub(super) reader: Reader,
    /// The body. That of a gRPC reply has been converted to JSON.
    pub(super) body: Vec<u8>,
}

impl Agent {
    /// Sends a request and reads its whole response. It fails only if no response came, or if the
    /// credentials were refused.
    pub(super) async fn call(&self, request: impl Into<Request>) -> Result<CallResponse, Error> {
        let request = request.into();
        let operation = request.a2a().map(A2aRequest::operation);
        let options = Arc::new(self.reader_options());
        let mut exchange = Exchange::new(&self.client, options);
        exchange.send(&self.client, request, self.client.timeout());
        let mut body = Vec::new();
        while let Some(update) = exchange.next().await {
            if let ExchangeUpdate::Record(Record::Chunk(chunk)) = update {
                body.extend_from_slice(&chunk.bytes);
            }
            if body.len() > DEFAULT_MAX_EVENT_SIZE {
                return Err(self.reply_too_large());
            }
        }
        if let Some(operation) = operation
            && self.wire_protocol() == Protocol::A2a(A2aVariant::GRPC)
            && let Ok(json) = Codec::of_reply(operation).read(&body)
        {
            body = json.to_string().into_bytes();
        }
        let run = exchange.finish().await;
        if let Some(error) = Error::from_failure(&run) {
            return Err(error);
        }
        if let Some(error) = Error::from_refusal(&run)
            && error.kind() == ErrorKind::CredentialsRefused
        {
            return Err(error);
        }
        Ok(CallResponse {
            run,
            reader: exchange.analysis.reader,
            body,
        })
    }

    fn reply_too_large(&self) -> Error {
        let message = format!(
            "the reply from {} is past a limit: a reply may be {} MiB",
            self.client.address(),
            DEFAULT_MAX_EVENT_SIZE / MIB
        );
        Error::new(
            ErrorKind::InvalidInput,
            message,
            "check that the address is the agent's",
        )
    }
}

impl CallResponse {
    /// Turns a response that holds an HTTP or agent error into `Err`.
    pub(super) fn error_for_refusal(self) -> Result<Self, Error> {
        match Error::from_refusal(&self.run) {
            Some(error) => Err(error),
            None => Ok(self),
        }
    }

    /// Returns the body as JSON, without any JSON-RPC envelope. It is null if the body is not JSON,
    /// or is too large to parse.
    pub(super) fn json(&self) -> Value {
        let mut json = parse_within_limit(&self.body).unwrap_or_default();
        if json.get("jsonrpc").is_some() {
            json["result"].take()
        } else {
            json
        }
    }

    /// Like [`Self::json`] for a page of tasks, but each task is a string that holds its JSON. Its
    /// data may be too large to parse.
    pub(super) fn page(&self, max_tasks: usize) -> Value {
        let mut parser = Parser::default();
        let text = String::from_utf8_lossy(&self.body);
        let Ok(document) = parser.parse(&text, 0) else {
            return Value::Null;
        };
        let root = document.root();
        let page = root
            .get("jsonrpc")
            .map_or(Some(root), |_| root.get("result"));
        let shallow = |json: Json<'_>| match json.kind() {
            Type::Array => json.items().take(max_tasks).map(Json::raw).collect(),
            Type::Object => json.raw().into(),
            _ => json.to_value(),
        };
        match page {
            Some(page) if page.kind() == Type::Object => {
                let members = page.members().take(MAX_PAGE_MEMBERS);
                members.map(|(key, value)| (key, shallow(value))).collect()
            }
            page => page.map_or(Value::Null, shallow),
        }
    }

    /// Returns the A2A error code, if the response is an error that has one.
    pub(super) fn code(&self) -> Option<Code> {
        Code::of(&self.reader.error()?.json)
    }

    /// Returns whether the server says, in any binding, that it has no such operation or route.
    pub(super) fn is_unsupported(&self) -> bool {
        let by_code = matches!(
            self.code(),
            Some(Code::MethodNotFound | Code::UnsupportedOperation)
        );
        let by_grpc_status = self
            .reader
            .error()
            .is_some_and(|error| error.json["code"] == "UNIMPLEMENTED");
        let by_http_status = matches!(self.run.http_status, Some(404 | 405 | 501));
        by_code || by_grpc_status || by_http_status
    }
}

/// Returns whether an error says that the task was not found. Servers without error codes say so
/// by HTTP status, or in words.
pub(super) fn is_unknown_task(run: &Run, error: Option<&AgentError>) -> bool {
    let Some(error) = error else {
        return false;
    };
    if let Some(code) = Code::of(&error.json) {
        return code == Code::TaskNotFound;
    }
    let message = error.message.to_lowercase();
    // A 404 with a bare "not found" is about the route, not the task.
    (run.http_status == Some(404) && message != "not found")
        || (message.contains("task") && message.contains("not found"))
}

/// Returns whether an error says that a message or its ids are not valid. A2A has no code for an
/// unknown context, so that one may be said only in words.
pub(super) fn is_invalid_message(run: &Run, error: Option<&AgentError>) -> bool {
    let Some(error) = error else {
        return false;
    };
    let words = error.message.to_lowercase().replace([' ', '_'], "");
    Code::of(&error.json) == Some(Code::InvalidParams)
        || error.json["code"] == "INVALID_ARGUMENT"
        || run.http_status == Some(400)
        || is_unknown_task(run, Some(error))
        || ["contextid", "unknowncontext", "contextnotfound"]
            .iter()
            .any(|phrase| words.contains(phrase))
}

/// Makes a request with no body for a route of the server's own, outside A2A.
pub(super) fn server_route(method: &'static str, route: &str) -> Request {
    Request::ServerRoute(HttpRequest::new(method, route))
}
