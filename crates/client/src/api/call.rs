//! One request with one reply, and the error that the reply amounts to.

use std::sync::Arc;

use a2alab_capture::{End, Ending, Record};
use a2alab_check::report::Run;
use a2alab_check::{AgentError, Listener, Options, Session};
use a2alab_wire::a2a::A2aVariant;
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::error_code::Code;
use a2alab_wire::a2a::grpc::Codec;
use a2alab_wire::a2a::request::A2aRequest;
use a2alab_wire::protocols::Protocol;
use serde_json::Value;

use super::{Agent, Error, ErrorKind};
use crate::Request;

pub(super) struct Answered {
    pub(super) run: Run,
    pub(super) listener: Listener,
    pub(super) body: Vec<u8>,
}

pub(super) fn session(card: Option<Card>) -> Session {
    let mut session = Session::new(Arc::new(Options::default()));
    card.map(|card| session.feed(Record::Card(card.json)));
    session
}

#[doc(hidden)]
pub fn judge(card: Option<Card>, records: Vec<Record>) -> Run {
    let mut session = session(card);
    let run = records.into_iter().find_map(|record| session.feed(record));
    run.unwrap_or_else(|| session.end(End::new(None, Ending::Interrupted)))
}

impl Agent {
    /// Fails only if no reply came, or if it refuses the credentials.
    pub(super) async fn call(&self, request: impl Into<Request>) -> Result<Answered, Error> {
        let request = request.into();
        let operation = request.ask().map(A2aRequest::operation);
        let records = self.client.start(request).collect().await;
        let (mut listener, mut body) = (Listener::default(), Vec::new());
        for record in &records {
            listener.feed(record);
            if let Record::Chunk(chunk) = record {
                body.extend_from_slice(&chunk.bytes);
            }
        }
        if let Some(json) = operation
            .filter(|_| self.speech() == Protocol::A2a(A2aVariant::GRPC))
            .and_then(|it| Codec::of_reply(it).read(&body).ok())
        {
            body = json.to_string().into_bytes();
        }
        let run = judge(self.client.card.clone(), records);
        let refused =
            Error::of_refused(&run).filter(|error| error.kind() == ErrorKind::CredentialsRefused);
        Error::of_broken(&run).or(refused).map_or(
            Ok(Answered {
                run,
                listener,
                body,
            }),
            Err,
        )
    }
}

impl Answered {
    pub(super) fn succeeded(self) -> Result<Self, Error> {
        Error::of_refused(&self.run).map_or(Ok(self), Err)
    }

    /// The body, or the `result` in it. Null if it is not JSON.
    pub(super) fn json(&self) -> Value {
        let mut json: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        if json.get("jsonrpc").is_some() {
            json["result"].take()
        } else {
            json
        }
    }

    pub(super) fn code(&self) -> Option<Code> {
        Code::of(&self.listener.error()?.json)
    }

    pub(super) fn lacks_the_operation(&self) -> bool {
        matches!(
            self.code(),
            Some(Code::MethodNotFound | Code::UnsupportedOperation)
        ) || self
            .listener
            .error()
            .is_some_and(|error| error.json["code"] == "UNIMPLEMENTED")
            || matches!(self.run.http_status, Some(404 | 405 | 501))
    }
}

/// Servers without error codes say it by HTTP status, or in words.
pub(super) fn is_unknown_task(run: &Run, error: Option<&AgentError>) -> bool {
    match error.and_then(|error| Code::of(&error.json)) {
        Some(code) => code == Code::TaskNotFound,
        None => error.is_some_and(|error| {
            let words = error.message.to_lowercase();
            (run.http_status == Some(404) && words != "not found")
                || (words.contains("task") && words.contains("not found"))
        }),
    }
}

pub(super) fn unknown_task(id: &str) -> Error {
    let help = "check the id with `a2alab task list`; an agent that restarts may forget its tasks";
    Error::new(
        ErrorKind::NotFound,
        format_args!("the agent has no task \"{id}\""),
        help,
    )
}
